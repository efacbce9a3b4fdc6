# The headers and the CMake package. The build folder holds the package too, so it can stand in
# CMAKE_PREFIX_PATH just as an installation does.
include(CMakePackageConfigHelpers)

set(package lib/cmake/Meander)
set(built_package ${PROJECT_BINARY_DIR}/${package})

set_target_properties(meander_headers PROPERTIES EXPORT_NAME headers)
install(TARGETS meander_headers EXPORT MeanderTargets INCLUDES DESTINATION include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/actors/api/meander DESTINATION include)

foreach(file MeanderConfig.cmake MeanderPlugin.cmake)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/${file} ${built_package}/${file} COPYONLY)
endforeach()
write_basic_package_version_file(${built_package}/MeanderConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${built_package}/MeanderConfig.cmake ${built_package}/MeanderConfigVersion.cmake
              ${built_package}/MeanderPlugin.cmake DESTINATION ${package})

export(EXPORT MeanderTargets NAMESPACE Meander:: FILE ${built_package}/MeanderTargets.cmake)
install(EXPORT MeanderTargets NAMESPACE Meander:: DESTINATION ${package})
