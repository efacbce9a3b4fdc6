# `cpack` makes a .deb of what `cmake --install` installs, with a service's user and configuration besides.

set(debian ${PROJECT_SOURCE_DIR}/config/debian)
install(FILES ${debian}/node.yaml DESTINATION /etc/meander COMPONENT service EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};Meander;Unspecified;/;${PROJECT_BINARY_DIR};Meander;service;/")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                                WORLD_READ WORLD_EXECUTE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_NAME meander)
set(CPACK_PACKAGE_CONTACT "The Meander project <meander@localhost>" CACHE STRING "The maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "runtime for stream pipelines that keep running, exactly once")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Meander runs jobs through crashes and lost machines, and migrates, splits and\nmerges them while they run. This package has the program with its dashboard,\nthe bundled plug-ins, and the headers and CMake package for your own.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# libcurl is loaded at run time, so dpkg-shlibdeps does not see it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, libcurl4 (>= 7.85), tzdata")
# What the installed headers need.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libboost-serialization-dev, robin-map-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, etcd-server, g++")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${debian}/conffiles ${debian}/postinst ${debian}/prerm ${debian}/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
