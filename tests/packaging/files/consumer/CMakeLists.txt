# A user's project. It fetches Convoy from CONVOY_URL if that is set, and else finds an installed one.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

if(CONVOY_URL)
  include(FetchContent)
  FetchContent_Declare(convoy GIT_REPOSITORY ${CONVOY_URL} GIT_TAG ${CONVOY_TAG})
  FetchContent_MakeAvailable(convoy)
else()
  find_package(convoy 0.1 REQUIRED)
endif()

add_executable(consumer ${CONSUMER_SOURCE})
target_link_libraries(consumer PRIVATE convoy::convoy)
# The check looks for this file's own compile command.
set_target_properties(consumer PROPERTIES UNITY_BUILD OFF)
