meander_layer(base FOLDERS base USES fmt::fmt Threads::Threads
              PRIVATE Boost::headers PkgConfig::xxhash spdlog::spdlog nlohmann_json::nlohmann_json)
# For <meander/detail/codec.hpp>.
target_include_directories(meander_base PUBLIC base)
# libcurl is loaded when it is first used, so only its headers are needed here.
meander_layer(http FOLDERS base/http USES meander_base
              PRIVATE Boost::headers OpenSSL::SSL PkgConfig::uriparser ${CMAKE_DL_LIBS})
target_include_directories(meander_http SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
meander_layer(storage FOLDERS kv kv/rocks log checkpoint metadata metadata/etcd metadata/raft
              USES meander_base
              PRIVATE meander_http PkgConfig::rocksdb PkgConfig::raft PkgConfig::zstd nlohmann_json::nlohmann_json OpenSSL::SSL)
