# What tests/bench/run needs besides the product: build/bench/keyed_sum and keyed_sum.so.
add_executable(bench_program keyed_sum_program.cpp)
target_link_libraries(bench_program PRIVATE Meander::meander)
meander_add_plugin(bench_plugin keyed_sum_plugin.cpp)
set_target_properties(bench_program bench_plugin PROPERTIES
                      OUTPUT_NAME keyed_sum EXCLUDE_FROM_ALL ON CXX_VISIBILITY_PRESET hidden
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

add_custom_target(benchmarks)
add_dependencies(benchmarks bench_program bench_plugin)
