convoy_tests(optim_tests)
