add_library(gate MODULE plugin/gate.cpp)
target_link_libraries(gate PRIVATE meander_headers)
target_compile_options(gate PRIVATE -O0)
set_target_properties(gate PROPERTIES CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${MEANDER_TEST_PLUGINS})

# The tests find these relative to their own program.
add_dependencies(system_tests meander_program test_plugins gate)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/config/scenarios ${CMAKE_CURRENT_BINARY_DIR}/scenarios SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/docs ${CMAKE_CURRENT_BINARY_DIR}/docs SYMBOLIC)
