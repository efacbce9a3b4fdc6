# Each build of the test plug-in is BUILD/libsample.so in MEANDER_TEST_PLUGINS. It leaves Meander's own symbols
# to the program that loads it.
set(MEANDER_TEST_PLUGINS ${CMAKE_CURRENT_BINARY_DIR} PARENT_SCOPE)
add_custom_target(test_plugins)

function(test_plugin build source)
  add_library(sample_${build} MODULE ${source})
  target_link_libraries(sample_${build} PRIVATE meander_headers)
  target_compile_options(sample_${build} PRIVATE -O0)
  set_target_properties(sample_${build} PROPERTIES OUTPUT_NAME sample CXX_VISIBILITY_PRESET hidden
                                                   LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${build})
  add_dependencies(test_plugins sample_${build})
endfunction()

test_plugin(first sample.cpp)
test_plugin(upgraded sample_rebuilt.cpp)
target_compile_definitions(sample_upgraded PRIVATE SAMPLE_UPGRADED)
test_plugin(misfit sample_rebuilt.cpp)
test_plugin(unusable unusable.cpp)
