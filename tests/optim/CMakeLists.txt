convoy_tests(optim_tests)
add_test(NAME optim_oclgrind COMMAND ${PROJECT_SOURCE_DIR}/tests/ops/oclgrind/run_clean $<TARGET_FILE:optim_tests>
         --gtest_filter=Updater.RefreshesTheBf16Copies:Updater.CountsOtherUpdatersPartialNorms)
set_tests_properties(optim_oclgrind PROPERTIES SKIP_RETURN_CODE 77)
