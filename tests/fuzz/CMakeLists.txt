option(CONVOY_WITH_FUZZERS "Build the libFuzzer targets; needs clang" OFF)
if(NOT CONVOY_WITH_FUZZERS)
  return()
endif()

foreach(package yaml-cpp ZLIB JPEG PNG fmt nlohmann_json)
  find_package(${package} REQUIRED)
endforeach()

# Only the parsers are compiled again, with instrumentation.
add_library(fuzz_settings INTERFACE)
target_compile_options(fuzz_settings INTERFACE -O1 -gline-tables-only
  -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all)
target_compile_definitions(fuzz_settings INTERFACE _GLIBCXX_ASSERTIONS)
target_link_options(fuzz_settings INTERFACE -fsanitize=fuzzer,address,undefined)
target_link_libraries(fuzz_settings INTERFACE fmt::fmt nlohmann_json::nlohmann_json)

function(fuzzed_library name)
  cmake_parse_arguments(part "" "" "SOURCES;USES" ${ARGN})
  list(TRANSFORM part_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${part_SOURCES})
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${sources})
  convoy_configure(${name})
  target_link_libraries(${name} PUBLIC ${part_USES})
endfunction()

fuzzed_library(fuzzed_base SOURCES core/base/*.cpp USES fuzz_settings)
target_compile_definitions(fuzzed_base PRIVATE CONVOY_VERSION="${PROJECT_VERSION}")
fuzzed_library(fuzzed_data
  SOURCES core/data/readers/*.cpp core/data/images/*.cpp core/data/dataset.cpp core/data/image_set.cpp
          core/data/labels.cpp core/data/worker_pool.cpp
  USES fuzzed_base ZLIB::ZLIB JPEG::JPEG PNG::PNG)
fuzzed_library(fuzzed_models SOURCES core/formats/*.cpp core/layers/*.cpp parallel/checkpoint/checkpoint.cpp USES fuzzed_base)
fuzzed_library(fuzzed_config SOURCES launcher/config/*.cpp launcher/command.cpp
  USES fuzzed_models fuzzed_data $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)

add_custom_target(fuzzers)
function(fuzzers_over library)
  foreach(name IN LISTS ARGN)
    add_executable(fuzz_${name} ${name}.cpp)
    convoy_configure(fuzz_${name})
    target_link_libraries(fuzz_${name} PRIVATE ${library})
    add_dependencies(fuzzers fuzz_${name})
  endforeach()
endfunction()

fuzzers_over(fuzzed_data idx npy cifar csv tar image)
fuzzers_over(fuzzed_models model checkpoint)
fuzzers_over(fuzzed_config config)
