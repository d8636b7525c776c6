convoy_tests(layers_tests)
