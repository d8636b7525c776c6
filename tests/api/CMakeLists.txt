convoy_tests(api_tests convoy::convoy)
