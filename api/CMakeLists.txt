# convoy::serial is the whole API but convoy/mpi.hpp, and convoy::convoy adds that.
convoy_room(convoy_serial EXCEPT "^mpi\\.cpp$")
add_library(convoy::serial ALIAS convoy_serial)
set_target_properties(convoy_serial PROPERTIES EXPORT_NAME serial)
target_include_directories(convoy_serial PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(convoy_serial PRIVATE convoy_parallel)

if(CONVOY_WITH_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
  convoy_room(convoy ONLY "^mpi\\.cpp$")
  target_link_libraries(convoy PUBLIC convoy_serial PRIVATE convoy_session MPI::MPI_CXX)
else()
  # With a source, it can still be named as a target to build.
  add_library(convoy INTERFACE include/convoy/convoy.hpp)
  target_link_libraries(convoy INTERFACE convoy_serial)
  add_dependencies(convoy convoy_serial convoy_session)
endif()
add_library(convoy::convoy ALIAS convoy)
