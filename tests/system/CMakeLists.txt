foreach(plugin gate series)
  add_library(${plugin} MODULE plugin/${plugin}.cpp)
  target_link_libraries(${plugin} PRIVATE meander_headers)
  target_include_directories(${plugin} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${plugin} PRIVATE -O0)
  set_target_properties(${plugin} PROPERTIES CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${MEANDER_TEST_PLUGINS})
endforeach()

# The tests find these relative to their own program.
add_dependencies(system_tests meander_program test_plugins gate series)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/config/scenarios ${CMAKE_CURRENT_BINARY_DIR}/scenarios SYMBOLIC)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/stored ${CMAKE_CURRENT_BINARY_DIR}/stored SYMBOLIC)

add_test(NAME manual.lists_the_options_of_every_type
         COMMAND python3 ${PROJECT_SOURCE_DIR}/.ci/options_page.py --check $<TARGET_FILE:meander_program>)
set_tests_properties(manual.lists_the_options_of_every_type PROPERTIES LABELS system TIMEOUT 60)
