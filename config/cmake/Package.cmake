# The headers, the CMake package and the documents. The build folder holds the package too, so it can stand in
# CMAKE_PREFIX_PATH just as an installation does.
include(CMakePackageConfigHelpers)

set(package lib/cmake/Meander)
set(built_package ${PROJECT_BINARY_DIR}/${package})

set_target_properties(meander_headers PROPERTIES EXPORT_NAME headers)
install(TARGETS meander_headers EXPORT MeanderTargets INCLUDES DESTINATION include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/actors/api/meander ${PROJECT_SOURCE_DIR}/storage/base/meander
        DESTINATION include)

foreach(file MeanderConfig.cmake MeanderPlugin.cmake)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/${file} ${built_package}/${file} COPYONLY)
endforeach()
write_basic_package_version_file(${built_package}/MeanderConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${built_package}/MeanderConfig.cmake ${built_package}/MeanderConfigVersion.cmake
              ${built_package}/MeanderPlugin.cmake DESTINATION ${package})

export(EXPORT MeanderTargets NAMESPACE Meander:: FILE ${built_package}/MeanderTargets.cmake)
install(EXPORT MeanderTargets NAMESPACE Meander:: DESTINATION ${package})

# What the program says of itself is written by the program, so it cannot fall behind.
foreach(document "man;man/man1/meander.1" "completion bash;bash-completion/completions/meander"
                 "completion zsh;zsh/vendor-completions/_meander" "completion fish;fish/vendor_completions.d/meander.fish")
  list(POP_FRONT document words path)
  install(CODE "
    execute_process(COMMAND \"$<TARGET_FILE:meander_program>\" ${words} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
    set(file \"\${CMAKE_INSTALL_PREFIX}/share/${path}\")
    file(WRITE \"\$ENV{DESTDIR}\${file}\" \"\${text}\")
    file(CHMOD \"\$ENV{DESTDIR}\${file}\" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"\${file}\")")
endforeach()

install(FILES ${PROJECT_SOURCE_DIR}/config/systemd/meander.service DESTINATION lib/systemd/system)
# In the checkout's layout, so that the manual's links hold.
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md DESTINATION share/doc/meander)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/meander)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/config/jobs ${PROJECT_SOURCE_DIR}/config/nodes ${PROJECT_SOURCE_DIR}/config/scenarios
                  ${PROJECT_SOURCE_DIR}/config/systemd DESTINATION share/doc/meander/config PATTERN demo.sh EXCLUDE)

# The notices of the libraries that are built into the program and its plug-ins, rather than linked.
foreach(library libblas-dev libcli11-dev libdivide-dev libjs-dygraphs nlohmann-json3-dev node-dagre-layout node-graphlibrary node-lodash
                robin-map-dev)
  install(FILES /usr/share/doc/${library}/copyright DESTINATION share/doc/meander/notices RENAME ${library} OPTIONAL)
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  include(Debian)
endif()
