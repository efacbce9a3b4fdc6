meander_layer(client FOLDERS client USES meander_control PRIVATE meander_http fmt::fmt)
meander_library(client base http storage engine net runtime stream matching broker control simulation policies
                components)
add_subdirectory(examples/atmosphere)
add_subdirectory(examples/flood)

set(cli_libraries CLI11::CLI11 yaml-cpp nlohmann_json::nlohmann_json fmt::fmt OpenSSL::SSL)
meander_layer(cli FOLDERS forms server/http server setup chaos cli/console cli/commands cli
              USES meander_client meander_components
              PRIVATE meander_http ${cli_libraries})
target_compile_definitions(meander_cli PRIVATE MEANDER_VERSION="${PROJECT_VERSION}")
meander_embed_dashboard(meander_cli)
# No record passes through here, so build time matters more than speed.
target_compile_options(meander_cli PRIVATE $<$<CONFIG:Release>:-Og>)

# The command line's objects, since its archive would bring the static layers with it.
add_executable(meander_program cli/main.cpp $<TARGET_OBJECTS:meander_cli>)
set_target_properties(meander_program PROPERTIES OUTPUT_NAME meander INSTALL_RPATH "$ORIGIN/../lib")
target_include_directories(meander_program PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(meander_program PRIVATE meander ${cli_libraries})
# The sanitizers bring their own allocator. For the reason and the options, see main.cpp.
if(NOT MEANDER_SANITIZE)
  target_link_libraries(meander_program PRIVATE PkgConfig::jemalloc)
endif()
meander_strict(meander_program)
meander_ship(meander_program bin)
add_executable(Meander::program ALIAS meander_program)
