# What `cmake --install` leaves for find_package(policysearch). Its users need neither Eigen nor
# nlohmann-json.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/policysearch)
set(libraries policysearch_core)
set(roots cpp)
if(TARGET policysearch_io)
  list(APPEND libraries policysearch_io)
  list(APPEND roots cpp/io)
endif()
install(TARGETS ${libraries} EXPORT policysearch INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
foreach(root IN LISTS roots)
  install(DIRECTORY ${root}/policysearch TYPE INCLUDE FILES_MATCHING REGEX "\\.(h|hpp)$")
endforeach()
install(EXPORT policysearch NAMESPACE policysearch:: FILE policysearchTargets.cmake
        DESTINATION ${config_folder})
write_basic_package_version_file(policysearchConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/policysearchConfig.cmake ${PROJECT_BINARY_DIR}/policysearchConfigVersion.cmake
        DESTINATION ${config_folder})
