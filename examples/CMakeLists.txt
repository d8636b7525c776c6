# This folder also builds on its own, against an installed Convoy.
cmake_minimum_required(VERSION 3.25)
if(NOT TARGET convoy::convoy)
  project(convoy_examples CXX)
  find_package(convoy REQUIRED)
  set(CONVOY_WITH_MPI ON CACHE BOOL "Build the MPI example")
endif()

add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE convoy::convoy)

add_executable(custom_layer custom_layer.cpp)
target_link_libraries(custom_layer PRIVATE convoy::convoy)

add_executable(predict predict.cpp)
target_link_libraries(predict PRIVATE convoy::serial)

if(CONVOY_WITH_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
  add_executable(across_ranks across_ranks.cpp)
  target_link_libraries(across_ranks PRIVATE convoy::convoy MPI::MPI_CXX)
endif()
