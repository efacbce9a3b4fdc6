# meander_embed_dashboard(TARGET): adds to TARGET the function dashboard_files(), with the pages of apps/dashboard
# and the libraries that they load. The browser runs them as they are, so no JavaScript tool takes part in a build.

find_file(MEANDER_DAGRE dagre.min.js PATHS /usr/share/nodejs/dagre/dist DOC "dagre 0.8, bundled for browsers")
find_file(MEANDER_DYGRAPHS dygraph.min.js PATHS /usr/share/javascript/dygraphs DOC "dygraphs 2, bundled for browsers")
if(NOT MEANDER_DAGRE OR NOT MEANDER_DYGRAPHS)
  message(FATAL_ERROR "The dashboard needs dagre.min.js and dygraph.min.js. Install Debian's node-dagre-layout and "
                      "libjs-dygraphs, or give their paths as MEANDER_DAGRE and MEANDER_DYGRAPHS.")
endif()

function(meander_embed_dashboard target)
  set(folder ${PROJECT_SOURCE_DIR}/apps/dashboard)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.html ${folder}/*.css ${folder}/*.js ${folder}/*.svg)
  list(APPEND files ${MEANDER_DAGRE} ${MEANDER_DYGRAPHS})
  set(embedded "")
  set(entries "")
  foreach(file IN LISTS files)
    cmake_path(GET file FILENAME name)
    string(MAKE_C_IDENTIFIER meander_${name} symbol)
    string(APPEND embedded "asm(R\"(.pushsection .rodata\n${symbol}: .incbin \"${file}\"\n.byte 0\n.popsection)\");\n"
                           "extern \"C\" [[gnu::visibility(\"hidden\")]] const char ${symbol}[];\n")
    string(APPEND entries "      {\"${name}\", ${symbol}},\n")
  endforeach()
  set(source ${PROJECT_BINARY_DIR}/units/dashboard_files.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "apps/server/dashboard_files.hpp"

@embedded@
std::vector<meander::dashboard_file> meander::dashboard_files() {
  return {
@entries@  };
}
]])
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${files}")
  target_sources(${target} PRIVATE ${source})
endfunction()
