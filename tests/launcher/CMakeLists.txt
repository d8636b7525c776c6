if(CONVOY_WITH_LAUNCHER)
  convoy_tests(launcher_tests convoy_launcher convoy_data_makers)
  add_dependencies(launcher_tests convoy_program)
endif()
