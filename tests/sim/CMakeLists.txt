target_compile_definitions(sim_tests PRIVATE MEANDER_SCENARIOS="${PROJECT_SOURCE_DIR}/config/scenarios")

# The C++ blocks of the test kit's manual are a test program, built as a user's would be.
set(manual ${PROJECT_SOURCE_DIR}/docs/guide/testing.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manual})
file(READ ${manual} text)
string(REGEX REPLACE "```\n[^`]*(`[^`]+`[^`]*)*(```cpp\n|$)" "" examples "```\n${text}")
file(CONFIGURE OUTPUT manual_examples.cpp CONTENT "${examples}" @ONLY)
add_executable(kit_manual_tests ${CMAKE_CURRENT_BINARY_DIR}/manual_examples.cpp)
target_compile_options(kit_manual_tests PRIVATE -O0)
target_link_libraries(kit_manual_tests PRIVATE Meander::meander GTest::gtest_main)
gtest_discover_tests(kit_manual_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS sim TIMEOUT 300)
add_dependencies(sanitized_tests kit_manual_tests)
