# What api_tests needs besides its sources.

# The plug-ins that it loads use its copy of the API.
set_target_properties(api_tests PROPERTIES ENABLE_EXPORTS ON)
target_compile_definitions(api_tests PRIVATE MEANDER_TEST_PLUGINS="${MEANDER_TEST_PLUGINS}")
add_dependencies(api_tests test_plugins)

foreach(check manual_examples wrong_signatures)
  add_test(NAME api.${check}
           COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER} -DROOT=${PROJECT_SOURCE_DIR}
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/compile/${check}.cmake)
  set_tests_properties(api.${check} PROPERTIES LABELS unit TIMEOUT 300)
endforeach()
