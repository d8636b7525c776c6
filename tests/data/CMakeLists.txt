foreach(package ZLIB JPEG PNG)
  find_package(${package} REQUIRED)
endforeach()
add_library(convoy_data_makers STATIC support/makers.cpp)
convoy_configure(convoy_data_makers)
target_link_libraries(convoy_data_makers PUBLIC convoy_test_support PRIVATE ZLIB::ZLIB JPEG::JPEG PNG::PNG)

convoy_tests(data_tests convoy_data_makers)

# These libraries write the files that the optional readers are tested on.
include(${PROJECT_SOURCE_DIR}/cmake/Readers.cmake)
if(CONVOY_WITH_READERS AND TARGET convoy::tiff AND TARGET convoy::webp AND TARGET convoy::zip)
  target_link_libraries(data_tests PRIVATE convoy::tiff convoy::webp convoy::zip)
else()
  set_source_files_properties(other_formats_test.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()

# Oclgrind counts as a GPU, so this also runs the feed's kernels on the grid that GPUs get.
convoy_oclgrind_test(feed_oclgrind_tests data_tests --gtest_filter=Feed*-*Ahead)
convoy_oclgrind_test(decoding_oclgrind_tests data_tests --gtest_filter=DeviceDecoding*-*RealSize)
