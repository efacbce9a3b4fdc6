set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Fused multiply-adds would make results differ between machines of one cluster.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                    $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>
                    # GCC 12 reports overlaps that cannot happen inside std::string's operator+.
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
                    # It takes the .cpp files that a unit includes for headers.
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

if(MEANDER_SANITIZE)
  # Line numbers are all that a report needs, and full debug information is slow to write and to link.
  set(CMAKE_CXX_FLAGS_DEBUG "-Og -g1")
  # The vptr check needs type information, which Debian's RocksDB is built without.
  add_compile_options(-fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

if(MEANDER_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -Wno-gnu-zero-variadic-macro-arguments -Wno-unknown-warning-option)
endif()

find_program(MEANDER_CCACHE ccache)
if(MEANDER_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let every checkout share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
                                  CCACHE_NOHASHDIR=1 ${MEANDER_CCACHE})
endif()

find_program(MEANDER_MOLD mold)
if(MEANDER_MOLD)
  add_link_options(-fuse-ld=mold)
endif()
