meander_layer(base FOLDERS base USES fmt::fmt Threads::Threads
              PRIVATE PkgConfig::xxhash spdlog::spdlog nlohmann_json::nlohmann_json)
meander_layer(storage FOLDERS . etcd raft rocks USES meander_base
              PRIVATE PkgConfig::rocksdb PkgConfig::raft PkgConfig::zstd PkgConfig::httplib nlohmann_json::nlohmann_json OpenSSL::SSL)
