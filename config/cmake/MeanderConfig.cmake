# find_package(Meander) defines the target Meander::meander and the function meander_add_plugin().
include(CMakeFindDependencyMacro)
find_dependency(Boost COMPONENTS serialization)
find_dependency(Threads)
find_dependency(tsl-robin-map)

include(${CMAKE_CURRENT_LIST_DIR}/MeanderTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/MeanderPlugin.cmake)
