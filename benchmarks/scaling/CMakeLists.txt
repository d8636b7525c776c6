add_executable(allreduce_benchmark EXCLUDE_FROM_ALL allreduce.cpp)
convoy_configure(allreduce_benchmark)
target_link_libraries(allreduce_benchmark PRIVATE convoy_session)

find_package(OpenCL REQUIRED)
add_library(stand_in MODULE EXCLUDE_FROM_ALL stand_in.cpp)
convoy_configure(stand_in)
target_link_libraries(stand_in PRIVATE ${CMAKE_DL_LIBS} OpenCL::OpenCL)
