convoy_tests(plan_tests)
