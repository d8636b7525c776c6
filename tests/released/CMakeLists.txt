if(TARGET convoy_program)
  add_executable(released_program program/program.cpp)
  target_link_libraries(released_program PRIVATE convoy::convoy)
  set_target_properties(released_program PROPERTIES POSITION_INDEPENDENT_CODE ON)

  convoy_tests(released_tests)
  add_dependencies(released_tests convoy_program released_program)
endif()
