# meander_layer(NAME FOLDERS dir... [USES target...] [PRIVATE target...] [INSTALLED_HEADERS_ONLY])
#
# One layer of the layout, as the static library meander_NAME of every .cpp file directly in FOLDERS, except
# a main.cpp.
# With INSTALLED_HEADERS_ONLY the layer cannot include the project's other headers, just like a plug-in.
function(meander_layer name)
  cmake_parse_arguments(layer "INSTALLED_HEADERS_ONLY" "" "FOLDERS;USES;PRIVATE" ${ARGN})
  list(TRANSFORM layer_FOLDERS APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${layer_FOLDERS})
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(NOT sources)
    add_library(meander_${name} INTERFACE)
    target_link_libraries(meander_${name} INTERFACE ${layer_USES})
    return()
  endif()
  add_library(meander_${name} STATIC ${sources})
  target_link_libraries(meander_${name} PUBLIC ${layer_USES} PRIVATE ${layer_PRIVATE})
  if(NOT layer_INSTALLED_HEADERS_ONLY)
    target_include_directories(meander_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  endif()
  meander_strict(meander_${name})
endfunction()

function(meander_strict target)
  if(MEANDER_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()
