find_package(CLI11 REQUIRED)
find_package(yaml-cpp REQUIRED)

# All but main(), so that tests can call it.
convoy_room(convoy_launcher EXCEPT "^main\\.cpp$|^onnx/")
add_subdirectory(onnx)
# yaml-cpp 0.8 put its target in a namespace.
target_link_libraries(convoy_launcher
  PUBLIC convoy_parallel
  PRIVATE CLI11::CLI11 $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)

add_executable(convoy_program main.cpp)
convoy_configure(convoy_program)
target_link_libraries(convoy_program PRIVATE convoy_launcher)
set_target_properties(convoy_program PROPERTIES OUTPUT_NAME convoy RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
