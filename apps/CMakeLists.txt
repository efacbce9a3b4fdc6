meander_layer(components FOLDERS components components/files components/aggregate INSTALLED_HEADERS_ONLY
              USES meander_data PRIVATE fmt::fmt)
meander_layer(cli FOLDERS meander USES meander_actors meander_components
              PRIVATE CLI11::CLI11 yaml-cpp nlohmann_json::nlohmann_json PkgConfig::httplib)
