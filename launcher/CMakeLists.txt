find_package(CLI11 REQUIRED)
find_package(yaml-cpp REQUIRED)

# All but main(), so that tests can call it.
convoy_room(convoy_launcher EXCEPT "^main\\.cpp$")
# Nothing here is hot, and more optimisation only slows the build.
target_compile_options(convoy_launcher PRIVATE $<$<CONFIG:Release>:-O1>)
# yaml-cpp 0.8 put its target in a namespace.
target_link_libraries(convoy_launcher
  PUBLIC convoy_session
  PRIVATE CLI11::CLI11 $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)

add_executable(convoy_program main.cpp)
convoy_configure(convoy_program)
target_link_libraries(convoy_program PRIVATE convoy_launcher)
# MPI's C++ bindings come with its link flags, and many clusters lack them.
target_link_options(convoy_program PRIVATE LINKER:--as-needed)
set_target_properties(convoy_program PROPERTIES OUTPUT_NAME convoy RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Whoever builds only the program can then run `cmake --install`, which needs the library too.
add_dependencies(convoy_program convoy)
