convoy_tests(formats_tests)
