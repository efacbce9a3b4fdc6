# What tests/bench/run needs besides the product: build/bench/keyed_sum and keyed_sum.so.
add_executable(bench_program keyed_sum_program.cpp)
target_link_libraries(bench_program PRIVATE Meander::meander)
meander_add_plugin(bench_plugin keyed_sum_plugin.cpp)
set_target_properties(bench_program bench_plugin PROPERTIES
                      OUTPUT_NAME keyed_sum EXCLUDE_FROM_ALL ON CXX_VISIBILITY_PRESET hidden
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

add_executable(acds EXCLUDE_FROM_ALL acds_program.cpp)
target_include_directories(acds PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(acds PRIVATE meander_simulation meander_atmosphere meander_cli)
set_target_properties(acds PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

add_custom_target(benchmarks)
add_dependencies(benchmarks acds bench_program bench_plugin)

# For latency.py and soak.py: build/bench/live.so.
meander_add_plugin(bench_live live_plugin.cpp)
set_target_properties(bench_live PROPERTIES OUTPUT_NAME live EXCLUDE_FROM_ALL ON
                                            LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
add_dependencies(benchmarks bench_live)

# For the brokers' cases: build/bench/delivery, jetstream and matching.
add_executable(bench_delivery delivery_program.cpp)
target_link_libraries(bench_delivery PRIVATE Meander::meander)
add_executable(bench_jetstream jetstream_program.cpp)
target_link_libraries(bench_jetstream PRIVATE nats)
add_executable(bench_matching matching_program.cpp)
target_include_directories(bench_matching PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(bench_matching PRIVATE meander_matching)
foreach(name delivery jetstream matching)
  set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name} EXCLUDE_FROM_ALL ON
                                                 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
  add_dependencies(benchmarks bench_${name})
endforeach()

# For parallel_modules.py: build/bench/farm.so, solver and simulated_switch.
meander_add_plugin(bench_farm farm_plugin.cpp)
add_executable(bench_solver solver_program.cpp)
target_link_libraries(bench_solver PRIVATE meander_flood meander lapack)
add_executable(bench_simulated_switch switch_program.cpp)
target_link_libraries(bench_simulated_switch PRIVATE meander_simulation meander_components)
foreach(name farm solver simulated_switch)
  target_include_directories(bench_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name} EXCLUDE_FROM_ALL ON
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
  add_dependencies(benchmarks bench_${name})
endforeach()
