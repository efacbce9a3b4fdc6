# meander_add_plugin(NAME source...)
#
# Builds NAME.so, which `meander run --plugin FILE` loads.
function(meander_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  # With visible symbols, two plug-ins that each have a type of the same name would share the code that saves it.
  set_target_properties(${name} PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden)
  target_link_libraries(${name} PRIVATE Meander::meander)
  # Fused multiply-adds would make results differ between machines of one cluster.
  target_compile_options(${name} PRIVATE -ffp-contract=off)
endfunction()
