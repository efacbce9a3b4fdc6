meander_layer(components FOLDERS components components/files components/aggregate INSTALLED_HEADERS_ONLY
              USES meander_data PRIVATE fmt::fmt)
meander_library(base storage data protocol net actors components)

set(cli_libraries CLI11::CLI11 yaml-cpp nlohmann_json::nlohmann_json PkgConfig::httplib fmt::fmt)
meander_layer(cli FOLDERS meander USES meander_actors meander_components PRIVATE ${cli_libraries})

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/meander/main.cpp)
  # The command line's objects, since its archive would bring the static layers with it.
  add_executable(meander_program meander/main.cpp $<TARGET_OBJECTS:meander_cli>)
  set_target_properties(meander_program PROPERTIES OUTPUT_NAME meander INSTALL_RPATH "$ORIGIN/../lib")
  target_include_directories(meander_program PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(meander_program PRIVATE meander ${cli_libraries})
  meander_strict(meander_program)
  meander_ship(meander_program bin)
endif()
