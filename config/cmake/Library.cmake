# meander_library(LAYER...)
#
# The shared library Meander::meander, of these layers in whole. The program and every plug-in link it and no
# static layer, so that a process holds one copy of the runtime.
function(meander_library)
  list(TRANSFORM ARGN PREPEND meander_ OUTPUT_VARIABLE layers)
  add_library(meander SHARED)
  add_library(Meander::meander ALIAS meander)
  foreach(layer IN LISTS layers)
    target_sources(meander PRIVATE $<TARGET_OBJECTS:${layer}>)
  endforeach()
  # The archives have no code left to add, but they bring the libraries that it needs. Linking them whole
  # would not do, since CMake may name an archive twice.
  target_link_libraries(meander PUBLIC meander_headers Threads::Threads PRIVATE ${layers})
  target_compile_features(meander PUBLIC cxx_std_20)
  # Calls within the library need not go through its symbol table.
  target_link_options(meander PRIVATE LINKER:-Bsymbolic-functions)
  meander_ship(meander lib)
endfunction()

# meander_bundled_plugin(NAME source...): a plug-in that comes with Meander, as lib/meander/NAME.so.
function(meander_bundled_plugin name)
  meander_add_plugin(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/meander
                                           INSTALL_RPATH "$ORIGIN/..")
  meander_strict(${name})
  meander_ship(${name} lib/meander)
endfunction()

# meander_ship(TARGET FOLDER): makes TARGET part of the product, and installs it. The folders are the same in the
# build tree and under any prefix, because the program finds its library and plug-ins relative to itself.
function(meander_ship target folder)
  add_dependencies(meander_product ${target})
  # Otherwise CMake pads the built file's RPATH with an empty entry, which means the current folder.
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
  if(target STREQUAL "meander")
    set(exported EXPORT MeanderTargets)
  endif()
  install(TARGETS ${target} ${exported} DESTINATION ${folder})
endfunction()

# Everything but the tests and benchmarks.
add_custom_target(meander_product)
