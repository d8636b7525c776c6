if(CONVOY_WITH_LAUNCHER)
  convoy_tests(tasks_tests convoy::convoy convoy_parallel convoy_data_makers)
  add_dependencies(tasks_tests convoy_program)
endif()
