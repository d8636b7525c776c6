convoy_tests(ops_tests)
