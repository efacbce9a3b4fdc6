# meander_units(VARIABLE folder...): the translation units for every .cpp file directly in the folders, except
# a main.cpp.
#
# Up to ten files of a folder are compiled as one, since most of a file's time goes to headers that its
# neighbours read too; names in anonymous namespaces must therefore be unique within a folder. Unlike CMake's
# own unity files these hold relative paths, so that checkouts share the compiler's cache.
function(meander_units variable)
  set(units)
  foreach(folder ${ARGN})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
    if(NOT MEANDER_UNITY OR NOT sources)
      list(APPEND units ${sources})
      continue()
    endif()
    cmake_path(ABSOLUTE_PATH folder NORMALIZE)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} name)
    list(LENGTH sources count)
    math(EXPR last "${count} - 1")
    math(EXPR unit_size "${last} / (${last} / 10 + 1) + 1")
    foreach(first RANGE 0 ${last} ${unit_size})
      list(SUBLIST sources ${first} ${unit_size} members)
      set(text "")
      foreach(source ${members})
        cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_BINARY_DIR}/units)
        string(APPEND text "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
      endforeach()
      file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/units/${name}_${first}.cpp CONTENT "${text}" @ONLY)
      list(APPEND units ${PROJECT_BINARY_DIR}/units/${name}_${first}.cpp)
    endforeach()
  endforeach()
  set(${variable} ${units} PARENT_SCOPE)
endfunction()

# meander_layer(NAME FOLDERS dir... [USES target...] [PRIVATE target...] [INSTALLED_HEADERS_ONLY])
#
# One layer of the layout, as the static library meander_NAME of the units in FOLDERS.
# With INSTALLED_HEADERS_ONLY the layer cannot include the project's other headers, just like a plug-in.
function(meander_layer name)
  cmake_parse_arguments(layer "INSTALLED_HEADERS_ONLY" "" "FOLDERS;USES;PRIVATE" ${ARGN})
  meander_units(sources ${layer_FOLDERS})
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
