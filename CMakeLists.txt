cmake_minimum_required(VERSION 3.25)
project(Meander VERSION 0.1.0 LANGUAGES CXX)

option(MEANDER_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(MEANDER_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(MEANDER_WERROR "Treat warnings in the source as errors" OFF)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/config/cmake)
include(Toolchain)
include(Dependencies)
include(Layers)

add_subdirectory(storage)
add_subdirectory(actors)
add_subdirectory(apps)

if(MEANDER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
