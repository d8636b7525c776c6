if(CONVOY_WITH_LAUNCHER)
  convoy_tests(docs_tests convoy_launcher convoy_data_makers)
  add_dependencies(docs_tests convoy_program)
endif()
