find_package(GTest REQUIRED)
include(GoogleTest)
# A peer that shares no code with the product's HTTP.
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

# The programs whose tests also run under the sanitizers.
add_custom_target(sanitized_tests)

# meander_tests(NAME FOLDERS dir... LABEL label USES target...): the program NAME_tests, of the folders' files.
function(meander_tests name)
  cmake_parse_arguments(tests "" "LABEL" "FOLDERS;USES" ${ARGN})
  meander_units(sources ${name}_tests ${tests_FOLDERS})
  add_executable(${name}_tests ${sources})
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR})
  # Optimising test code costs more time than it saves.
  target_compile_options(${name}_tests PRIVATE -O0)
  target_link_libraries(${name}_tests PRIVATE ${tests_USES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${tests_LABEL} TIMEOUT 300)
  if(tests_LABEL MATCHES "^(unit|sim)$")
    add_dependencies(sanitized_tests ${name}_tests)
  endif()
endfunction()

# meander_simulator(PROGRAM LAYER FOLDER): the trials in FOLDER as meander_LAYER, and the program that runs many.
function(meander_simulator program layer folder)
  meander_layer(${layer} FOLDERS ${folder} USES meander_simulation meander_components)
  add_executable(${program} ${folder}/main.cpp)
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${program} PRIVATE meander_${layer})
endfunction()

add_subdirectory(plugins)

# Parts by themselves.
meander_tests(storage FOLDERS unit/storage LABEL unit USES meander_storage PkgConfig::rocksdb)
meander_tests(engine FOLDERS unit/actors/engine LABEL unit USES meander_engine)
meander_tests(matching FOLDERS unit/actors/broker LABEL unit USES meander_matching)
meander_tests(api FOLDERS unit/actors/api LABEL unit USES "$<LINK_LIBRARY:WHOLE_ARCHIVE,meander_engine>")
add_subdirectory(unit/actors/api)
meander_tests(operators FOLDERS unit/actors/engine/operators LABEL unit USES meander_components)
meander_tests(connectors FOLDERS unit/actors/connectors LABEL unit USES meander_components ZLIB::ZLIB)
meander_tests(atmosphere FOLDERS unit/apps/examples/atmosphere LABEL unit
              USES meander_atmosphere meander ${MEANDER_ECCODES})
meander_tests(flood FOLDERS unit/apps/examples/flood LABEL unit USES meander_flood meander lapack)
meander_tests(runtime FOLDERS unit/actors/runtime unit/actors/runtime/net unit/actors/runtime/faults
              LABEL unit USES meander_runtime OpenSSL::SSL)
meander_tests(protocol FOLDERS unit/actors/replication unit/actors/stream unit/actors/control LABEL unit
              USES meander_control)
meander_tests(cli FOLDERS unit/apps/cli unit/apps/server unit/apps/chaos LABEL unit USES meander_cli)
add_subdirectory(fuzz)

# Simulated clusters.
meander_simulator(simulate trials sim/harness)
meander_tests(sim FOLDERS sim sim/actors/control sim/actors/farm sim/actors/stream sim/actors/runtime
                          sim/actors/simulation sim/apps/chaos
              LABEL sim USES meander_trials meander_cli)
add_subdirectory(sim)
meander_simulator(simulate_brokers overlay_trials sim/actors/broker/harness)
if(NOT MEANDER_SANITIZE)
  # The product's allocator, with which a trial of a hundred brokers takes a third less time.
  target_link_libraries(meander_overlay_trials PUBLIC PkgConfig::jemalloc)
endif()
meander_tests(overlay FOLDERS sim/actors/broker LABEL sim USES meander_overlay_trials)
# A program of their own: the other tests' unoptimised template instances would make them three times as slow.
meander_tests(trial FOLDERS sim/trials LABEL sim USES meander_trials meander_overlay_trials)
meander_tests(policy FOLDERS sim/policies LABEL sim USES meander_trials meander_cli)
target_sources(policy_tests PRIVATE sim/rig.cpp)

# Real processes.
meander_tests(system FOLDERS system LABEL system USES meander_cli)
add_subdirectory(system)
meander_tests(endpoints FOLDERS system/endpoints LABEL system USES meander_cli PkgConfig::httplib OpenSSL::SSL)
target_sources(endpoints_tests PRIVATE system/program.cpp system/process_cluster.cpp)
add_dependencies(endpoints_tests meander_program)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/docs ${CMAKE_CURRENT_BINARY_DIR}/docs SYMBOLIC)
add_subdirectory(browser)
add_subdirectory(package)

add_subdirectory(bench/programs)
