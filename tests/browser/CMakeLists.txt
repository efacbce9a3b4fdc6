# One test to ctest, since all its cases share a browser and a cluster.
add_test(NAME browser COMMAND node --test-reporter=spec ${CMAKE_CURRENT_SOURCE_DIR}/dashboard_test.js)
set_tests_properties(browser PROPERTIES LABELS system TIMEOUT 600 ENVIRONMENT MEANDER=$<TARGET_FILE:meander_program>)
