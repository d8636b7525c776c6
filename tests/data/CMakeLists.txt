foreach(package ZLIB JPEG PNG)
  find_package(${package} REQUIRED)
endforeach()
convoy_tests(data_tests ZLIB::ZLIB JPEG::JPEG PNG::PNG)

# Oclgrind counts as a GPU, so this also runs the feed's kernels on the grid that GPUs get.
add_test(NAME feed_oclgrind_tests
  COMMAND ${PROJECT_SOURCE_DIR}/tests/ops/oclgrind/run_clean $<TARGET_FILE:data_tests> --gtest_filter=Feed*-*Ahead)
set_tests_properties(feed_oclgrind_tests PROPERTIES SKIP_RETURN_CODE 77)
