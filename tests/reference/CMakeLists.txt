if(TARGET convoy_program AND CONVOY_WITH_MPI)
  convoy_tests(reference_tests)
  add_dependencies(reference_tests convoy_program)
endif()
