meander_layer(fuzz_targets FOLDERS targets USES meander_components meander_control)
meander_tests(fuzz FOLDERS . LABEL unit USES meander_fuzz_targets)
target_compile_definitions(fuzz_tests PRIVATE MEANDER_FUZZ_FINDS="${CMAKE_CURRENT_SOURCE_DIR}/finds")

if(MEANDER_FUZZ)
  # Only the runtime's files that parse: their whole layers would take several times as long to build.
  meander_units(units fuzzer targets)
  set(parsers actors/runtime/net/admission.cpp actors/runtime/net/wire.cpp actors/control/node/node_codec.cpp
              storage/kv/stored_form.cpp)
  list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/)
  add_executable(fuzz main.cpp ${units} ${parsers})
  target_include_directories(fuzz PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(fuzz PRIVATE meander_components ZLIB::ZLIB)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
