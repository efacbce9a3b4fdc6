# meander_units(VARIABLE NAME folder...): the translation units for every .cpp file directly in the folders,
# except a main.cpp. NAME begins the names of their files.
#
# Up to ten files are compiled as one, in the order of the folders, since most of a file's time goes to headers
# that its neighbours read too. Names in anonymous namespaces must therefore be unique among these folders.
# Unlike CMake's own unity files these hold relative paths, so that checkouts share the compiler's cache.
function(meander_units variable name)
  set(sources)
  foreach(folder ${ARGN})
    file(GLOB own CONFIGURE_DEPENDS ${folder}/*.cpp)
    list(APPEND sources ${own})
  endforeach()
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(NOT MEANDER_UNITY)
    set(${variable} ${sources} PARENT_SCOPE)
    return()
  endif()

  list(LENGTH sources count)
  math(EXPR last_unit "(${count} - 1) / 10")
  set(units)
  foreach(unit RANGE ${last_unit})
    math(EXPR first "${unit} * ${count} / (${last_unit} + 1)")
    math(EXPR size "(${unit} + 1) * ${count} / (${last_unit} + 1) - ${first}")
    list(SUBLIST sources ${first} ${size} members)
    set(text "")
    foreach(source ${members})
      cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_BINARY_DIR}/units)
      string(APPEND text "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
    endforeach()
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/units/${name}_${unit}.cpp CONTENT "${text}" @ONLY)
    list(APPEND units ${PROJECT_BINARY_DIR}/units/${name}_${unit}.cpp)
  endforeach()
  set(${variable} ${units} PARENT_SCOPE)
endfunction()

# meander_layer(NAME FOLDERS dir... [USES target...] [PRIVATE target...] [INSTALLED_HEADERS_ONLY])
#
# One layer of the layout, as the static library meander_NAME of the units in FOLDERS.
# With INSTALLED_HEADERS_ONLY the layer cannot include the project's other headers, just like a plug-in.
function(meander_layer name)
  cmake_parse_arguments(layer "INSTALLED_HEADERS_ONLY" "" "FOLDERS;USES;PRIVATE" ${ARGN})
  meander_units(sources ${name} ${layer_FOLDERS})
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
