# For check_amd, beside this file.
add_executable(write_kernel_sources write_kernel_sources.cpp)
convoy_configure(write_kernel_sources)
target_link_libraries(write_kernel_sources PRIVATE convoy_core)
set_target_properties(write_kernel_sources PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
