meander_layer(flood FOLDERS . INSTALLED_HEADERS_ONLY USES meander_headers)
meander_bundled_plugin(flood main.cpp)
target_link_libraries(flood PRIVATE meander_flood)
# As meander_add_plugin() does for its own sources.
target_link_options(flood PRIVATE LINKER:--exclude-libs,ALL)
