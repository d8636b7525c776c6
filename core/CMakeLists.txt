find_package(OpenCL REQUIRED)
find_package(CLBlast REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)

function(convoy_embed name folder pattern)
  set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedFiles.cmake)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/${pattern})
  add_custom_command(
    OUTPUT ${name}.cpp
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} -DPATTERN=${pattern} -DFUNCTION=${name} -DOUTPUT=${name}.cpp -P ${script}
    DEPENDS ${files} ${script}
    VERBATIM)
  target_sources(convoy_core PRIVATE ${name}.cpp)
endfunction()

# So that a new layer is one new file.
function(convoy_list_layers)
  file(GLOB files CONFIGURE_DEPENDS layers/types/*.cpp)
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    string(APPEND declarations "void list_${name}(LayerTypes& types);\n")
    string(APPEND calls "  list_${name}(types);\n")
  endforeach()
  configure_file(layers/built_in_types.cpp.in built_in_types.cpp @ONLY)
  target_sources(convoy_core PRIVATE built_in_types.cpp)
endfunction()

if(CONVOY_WITH_ONNX)
  include(${PROJECT_SOURCE_DIR}/cmake/Onnx.cmake)
endif()
if(TARGET convoy::onnx)
  convoy_room(convoy_core EXCEPT "^formats/onnx/without_onnx")
  target_link_libraries(convoy_core PRIVATE convoy::onnx)
else()
  message(STATUS "Building without ONNX import and export, which need libonnx-dev and libprotobuf-dev")
  convoy_room(convoy_core EXCEPT "^formats/onnx/proto/")
endif()
convoy_list_layers()
convoy_embed(embedded_kernels ${PROJECT_SOURCE_DIR}/kernels *.cl)
convoy_embed(embedded_tables ${CMAKE_CURRENT_SOURCE_DIR}/backends/tables *.tuning)
set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS CONVOY_VERSION="${PROJECT_VERSION}")
target_link_libraries(convoy_core
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE ${CMAKE_DL_LIBS} OpenCL::OpenCL clblast ZLIB::ZLIB JPEG::JPEG PNG::PNG)

# A reader whose library is missing refuses its files, and names the library.
if(CONVOY_WITH_READERS)
  include(${PROJECT_SOURCE_DIR}/cmake/Readers.cmake)
  foreach(name csv utf8proc tiff webp webpdemux zip)
    if(TARGET convoy::${name})
      string(TOUPPER ${name} upper)
      target_link_libraries(convoy_core PRIVATE convoy::${name})
      target_compile_definitions(convoy_core PRIVATE CONVOY_HAS_${upper})
    else()
      message(WARNING "lib${name} is not installed, so this build will refuse the files that need it")
    endif()
  endforeach()
endif()
