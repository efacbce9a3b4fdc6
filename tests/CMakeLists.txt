find_package(GTest REQUIRED)
include(GoogleTest)
# A peer that shares no code with the product's HTTP.
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

# The programs whose tests also run under the sanitizers.
add_custom_target(sanitized_tests)

# meander_tests(NAME FOLDER dir LABEL label USES target...): the program NAME_tests, of every .cpp in FOLDER.
function(meander_tests name)
  cmake_parse_arguments(tests "" "FOLDER;LABEL" "USES" ${ARGN})
  meander_units(sources ${tests_FOLDER})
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
meander_tests(storage FOLDER unit/storage LABEL unit USES meander_storage PkgConfig::rocksdb)
meander_tests(data FOLDER unit/data LABEL unit USES meander_data)
meander_tests(matching FOLDER unit/matching LABEL unit USES meander_data)
meander_tests(api FOLDER unit/api LABEL unit USES "$<LINK_LIBRARY:WHOLE_ARCHIVE,meander_data>")
add_subdirectory(unit/api)
meander_tests(components FOLDER unit/components LABEL unit USES meander_components)
meander_tests(files FOLDER unit/files LABEL unit USES meander_components ZLIB::ZLIB)
meander_tests(atmosphere FOLDER unit/atmosphere LABEL unit USES meander_atmosphere meander ${MEANDER_ECCODES})
meander_tests(flood FOLDER unit/flood LABEL unit USES meander_flood meander lapack)
meander_tests(net FOLDER unit/net LABEL unit USES meander_net OpenSSL::SSL)
meander_tests(protocol FOLDER unit/protocol LABEL unit USES meander_protocol)
meander_tests(cli FOLDER unit/cli LABEL unit USES meander_cli)
meander_tests(faults FOLDER unit/faults LABEL unit USES meander_cli)
meander_tests(console FOLDER unit/console LABEL unit USES meander_cli)
add_subdirectory(fuzz)

# Simulated clusters.
meander_simulator(simulate trials sim/harness)
meander_tests(sim FOLDER sim LABEL sim USES meander_trials meander_cli)
add_subdirectory(sim)
# A program of their own: the other tests' unoptimised template instances would make them three times as slow.
meander_tests(trial FOLDER sim/trials LABEL sim USES meander_trials)
meander_tests(policy FOLDER policies LABEL sim USES meander_trials meander_cli)
target_sources(policy_tests PRIVATE sim/rig.cpp)
meander_simulator(simulate_brokers overlay_trials sim/overlay)
meander_tests(overlay FOLDER unit/overlay LABEL sim USES meander_overlay_trials)

# Real processes.
meander_tests(system FOLDER system LABEL system USES meander_cli)
add_subdirectory(system)
meander_tests(endpoints FOLDER system/endpoints LABEL system USES meander_cli PkgConfig::httplib OpenSSL::SSL)
target_sources(endpoints_tests PRIVATE system/program.cpp system/process_cluster.cpp)
add_dependencies(endpoints_tests meander_program)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/docs ${CMAKE_CURRENT_BINARY_DIR}/docs SYMBOLIC)
add_subdirectory(browser)
add_subdirectory(package)

add_subdirectory(bench)
