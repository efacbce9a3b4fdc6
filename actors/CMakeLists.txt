add_library(meander_headers INTERFACE)
target_include_directories(meander_headers INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/api>)
target_link_libraries(meander_headers INTERFACE Boost::serialization tsl::robin_map)

meander_layer(data FOLDERS api data data/expression data/matching USES meander_headers meander_base
              PRIVATE absl::time libdivide::libdivide simdjson::simdjson PkgConfig::re2)
meander_layer(protocol FOLDERS protocol parmod USES meander_data meander_storage)
meander_layer(net FOLDERS net USES meander_base PRIVATE meander_http CAF::core CAF::io OpenSSL::SSL Boost::serialization)
meander_layer(brokering FOLDERS broker/protocol USES meander_data meander_storage)
meander_layer(actors FOLDERS runtime store broker broker/bus stream monitoring control faults USES meander_protocol meander_brokering meander_net
              PRIVATE CAF::core CAF::io)
meander_layer(simulation FOLDERS simulation simulation/kit USES meander_actors meander_policies)
