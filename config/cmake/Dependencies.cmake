find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

find_package(Boost REQUIRED COMPONENTS serialization)
find_package(CAF REQUIRED)
find_package(CLI11 REQUIRED)
find_package(date REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)
find_package(tsl-robin-map REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)

pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
pkg_check_modules(mosquitto REQUIRED IMPORTED_TARGET libmosquitto)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(rocksdb REQUIRED IMPORTED_TARGET rocksdb)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# RocksDB's pkg-config file asks for an older language standard than ours.
set_target_properties(PkgConfig::rocksdb PkgConfig::re2 PROPERTIES INTERFACE_COMPILE_OPTIONS "")
