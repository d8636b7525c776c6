find_package(GTest REQUIRED)

# Tests take longer to optimise than to run.
add_compile_options($<$<CONFIG:Release>:-O0>)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(convoy_test_support STATIC ${support})
convoy_configure(convoy_test_support)
target_link_libraries(convoy_test_support PUBLIC convoy_core GTest::gtest GTest::gmock)
target_compile_definitions(convoy_test_support PRIVATE
  CONVOY_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" CONVOY_BUILD_FOLDER="${PROJECT_BINARY_DIR}")

# One program, and one CTest entry, for the current folder's tests: they then share built kernels.
function(convoy_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name} ${sources})
  convoy_configure(${name})
  target_link_libraries(${name} PRIVATE convoy_test_support GTest::gtest_main ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

# Runs a test program under Oclgrind, with any further arguments, and skips where that is not installed.
function(convoy_oclgrind_test name program)
  add_dependencies(${program} one_call_at_a_time)
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/ops/oclgrind/run_clean
    $<TARGET_FILE:one_call_at_a_time> $<TARGET_FILE:${program}> ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(FILTER folders INCLUDE REGEX "/CMakeLists.txt$")
list(FILTER folders EXCLUDE REGEX "(^|/)files/")
list(TRANSFORM folders REPLACE "/CMakeLists.txt$" "")
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()
