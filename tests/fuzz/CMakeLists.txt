meander_layer(fuzz_targets FOLDERS targets USES meander_components meander_protocol meander_net)
meander_tests(fuzz FOLDER . LABEL unit USES meander_fuzz_targets)
target_compile_definitions(fuzz_tests PRIVATE MEANDER_FUZZ_FINDS="${CMAKE_CURRENT_SOURCE_DIR}/finds")

if(MEANDER_FUZZ)
  # Only the files that parse: their whole layers would take several times as long to build.
  meander_units(units targets ${PROJECT_SOURCE_DIR}/apps/components/files)
  set(parsers actors/net/admission.cpp actors/net/wire.cpp actors/protocol/wire.cpp storage/stored_form.cpp)
  list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/)
  add_executable(fuzz main.cpp ${units} ${parsers})
  target_include_directories(fuzz PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(fuzz PRIVATE meander_data ZLIB::ZLIB)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
