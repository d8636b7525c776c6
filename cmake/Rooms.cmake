# Under CMAKE_UNITY_BUILD each folder is one unit, so that heavy headers are parsed once for all its files.
function(convoy_group_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# The settings of every target that is built from this tree. None of them reaches a user's targets.
function(convoy_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  # Designated initialisers leave fields at their defaults on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  # GCC 12 sees overlap in plain string sums, and takes the files of a unity build for headers.
  target_compile_options(${target} PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-subobject-linkage>")
  convoy_group_by_folder(${target})
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON COMPILE_WARNING_AS_ERROR ${CONVOY_WARNINGS_AS_ERRORS})
endfunction()

# A static library of every source file in and below the current folder, less those that match EXCEPT.
# With ONLY, it has just those that match.
function(convoy_room target)
  cmake_parse_arguments(room "" "EXCEPT;ONLY" "" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  if(room_EXCEPT)
    list(FILTER sources EXCLUDE REGEX ${room_EXCEPT})
  endif()
  if(room_ONLY)
    list(FILTER sources INCLUDE REGEX ${room_ONLY})
  endif()
  add_library(${target} STATIC ${sources})
  convoy_configure(${target})
endfunction()
