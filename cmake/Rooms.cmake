# The settings of every target that is built from this tree. None of them reaches a user's targets.
function(convoy_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  # Designated initialisers leave fields at their defaults on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON COMPILE_WARNING_AS_ERROR ${CONVOY_WARNINGS_AS_ERRORS})
endfunction()

# A static library of every source file in and below the current folder, less those that match EXCEPT.
function(convoy_room target)
  cmake_parse_arguments(room "" "EXCEPT" "" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  if(room_EXCEPT)
    list(FILTER sources EXCLUDE REGEX ${room_EXCEPT})
  endif()
  add_library(${target} STATIC ${sources})
  convoy_configure(${target})
endfunction()
