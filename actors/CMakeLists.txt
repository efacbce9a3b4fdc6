add_library(meander_headers INTERFACE)
target_include_directories(meander_headers INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/api>
                                                     $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/storage/base>)
target_link_libraries(meander_headers INTERFACE Boost::serialization tsl::robin_map)

meander_layer(engine FOLDERS api engine/vector engine/time engine/expr engine/plan
              USES meander_headers meander_base
              PRIVATE absl::time libdivide::libdivide simdjson::simdjson PkgConfig::re2)
# For `#pragma omp simd`, which needs no library.
target_compile_options(meander_engine PRIVATE -fopenmp-simd $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
meander_layer(net FOLDERS runtime/net runtime/net/relay runtime/net/simulated USES meander_base
              PRIVATE meander_http CAF::core CAF::io OpenSSL::SSL Boost::serialization)
meander_layer(runtime FOLDERS runtime runtime/faults USES meander_net meander_storage
              PRIVATE CAF::core CAF::io)
meander_layer(stream FOLDERS stream/lineage stream stream/checkpoint stream/exchange stream/log stream/task
                      stream/source farm
              USES meander_engine meander_runtime)
meander_layer(matching FOLDERS broker/matching USES meander_engine)
meander_layer(broker FOLDERS broker/overlay broker/log broker/routing broker broker/client
              USES meander_matching meander_runtime)
meander_layer(control FOLDERS control control/store control/adaptation control/monitor control/controller
                      control/node
              USES meander_stream meander_broker)
meander_layer(simulation FOLDERS simulation simulation/kit USES meander_control meander_policies)

# The built-in components. They call what the installed headers declare, and `matching` has some of that.
meander_layer(components FOLDERS engine/text engine/operators engine/operators/aggregate engine/operators/join
                      connectors connectors/formats connectors/file connectors/lookup connectors/events
                      connectors/http connectors/mqtt
              USES meander_matching meander_policies absl::btree absl::inlined_vector
              PRIVATE meander_http fmt::fmt ZLIB::ZLIB PkgConfig::mosquitto)
