# A user's project that only predicts, on a machine without MPI.
cmake_minimum_required(VERSION 3.25)
project(predictor CXX)

set(CMAKE_DISABLE_FIND_PACKAGE_MPI ON)
find_package(convoy 0.1 REQUIRED COMPONENTS serial)

add_executable(predictor ${PREDICTOR_SOURCE})
target_link_libraries(predictor PRIVATE convoy::serial)
