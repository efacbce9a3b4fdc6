foreach(way deb fetch_content)
  add_test(NAME installed_by.${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${way} ${PROJECT_BINARY_DIR})
  # Should the compiler's cache be cold, FetchContent builds all of Meander.
  set_tests_properties(installed_by.${way} PROPERTIES LABELS system TIMEOUT 3600)
endforeach()
