# CAF 0.17 ships no CMake package. Defines CAF::core and CAF::io.
find_path(CAF_INCLUDE_DIR caf/all.hpp)
find_library(CAF_core_LIBRARY caf_core)
find_library(CAF_io_LIBRARY caf_io)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(CAF REQUIRED_VARS CAF_INCLUDE_DIR CAF_core_LIBRARY CAF_io_LIBRARY)

foreach(module core io)
  if(CAF_FOUND AND NOT TARGET CAF::${module})
    add_library(CAF::${module} UNKNOWN IMPORTED)
    set_target_properties(CAF::${module} PROPERTIES IMPORTED_LOCATION ${CAF_${module}_LIBRARY}
                                                    INTERFACE_INCLUDE_DIRECTORIES ${CAF_INCLUDE_DIR})
  endif()
endforeach()
