# The folders are fixed, so that the program and the libraries find the models in ../share wherever the tree is moved.
set(models_folder share/dusknet)
if(SKBUILD)
  set(other_models ../../../../${models_folder})  # from a wheel's lib/python3.N/site-packages/dusknet
else()
  # In the build folder, a link leads to the checkout, whose path thus stays out of what is installed.
  set(other_models cfg/..)
  if(NOT EXISTS ${PROJECT_BINARY_DIR}/cfg)  # it is the real one if this is the checkout itself
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/cfg ${PROJECT_BINARY_DIR}/cfg SYMBOLIC)
  endif()
endif()
set_source_files_properties(src/formats/model_cache.cpp PROPERTIES
  COMPILE_DEFINITIONS "DUSKNET_INSTALLED_MODELS=\"../${models_folder}\";DUSKNET_OTHER_MODELS=\"${other_models}\"")
install(DIRECTORY cfg weights DESTINATION ${models_folder})

install(TARGETS detector DESTINATION bin)
install(TARGETS darknet_shared DESTINATION lib)
install(TARGETS dusknet_shared EXPORT dusknet DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY src/api/dusknet DESTINATION include)
install(FILES src/api/dusknet.h src/darknet/c_api/darknet.h DESTINATION include)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(package/dusknet-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT dusknet FILE dusknet-targets.cmake NAMESPACE dusknet:: DESTINATION lib/cmake/dusknet)
install(FILES cmake/package/dusknet-config.cmake ${PROJECT_BINARY_DIR}/package/dusknet-config-version.cmake
        DESTINATION lib/cmake/dusknet)

configure_file(cmake/package/dusknet.pc.in package/dusknet.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/dusknet.pc DESTINATION lib/pkgconfig)
