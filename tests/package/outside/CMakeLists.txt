# A user's project, with Meander either installed or fetched.
cmake_minimum_required(VERSION 3.25)
project(Outside CXX)

if(MEANDER_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(Meander GIT_REPOSITORY ${MEANDER_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(Meander)
else()
  find_package(Meander REQUIRED)
endif()

meander_add_plugin(outside outside.cpp)
target_compile_options(outside PRIVATE -O0)
