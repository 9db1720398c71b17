# `cmake --install`: the library, its headers, the command, and what find_package(tiepoint) reads.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Before 1.0, each minor version may break the interface.
set_target_properties(tiepoint PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
write_basic_package_version_file(tiepoint-config-version.cmake COMPATIBILITY SameMinorVersion)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tiepoint)
install(TARGETS tiepoint EXPORT tiepoint INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tiepoint TYPE INCLUDE)
install(EXPORT tiepoint FILE tiepoint-config.cmake NAMESPACE tiepoint:: DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/tiepoint-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(tiepoint_cli PROPERTIES INSTALL_RPATH $ORIGIN/${lib_from_bin})
install(TARGETS tiepoint_cli)
