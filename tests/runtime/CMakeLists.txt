convoy_tests(runtime_tests)
