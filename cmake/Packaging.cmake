# cmake --install, find_package(convoy) and the .deb.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/convoy)
install(TARGETS convoy convoy_serial convoy_session convoy_parallel convoy_core EXPORT convoy
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT convoy NAMESPACE convoy:: FILE convoy-targets.cmake DESTINATION ${package_folder})
install(DIRECTORY api/include/convoy TYPE INCLUDE)
configure_package_config_file(cmake/convoy-config.cmake.in convoy-config.cmake INSTALL_DESTINATION ${package_folder})
write_basic_package_version_file(convoy-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/convoy-config.cmake ${PROJECT_BINARY_DIR}/convoy-config-version.cmake
        cmake/Onnx.cmake cmake/Readers.cmake DESTINATION ${package_folder})
install(FILES LICENSE TYPE DOC)
install(DIRECTORY docs/ TYPE DOC)

if(CONVOY_WITH_LAUNCHER)
  # Libraries outside the system's folders, such as a cluster's MPI, are still found once it is installed.
  set_target_properties(convoy_program PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS convoy_program)
  install(DIRECTORY configs DESTINATION ${CMAKE_INSTALL_DATADIR}/convoy)
  install(PROGRAMS examples/slurm/train.sbatch DESTINATION ${CMAKE_INSTALL_DATADIR}/convoy/slurm)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Convoy project" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Trains vision models on OpenCL devices, alone or under MPI")
set(CPACK_PACKAGE_DESCRIPTION "The convoy program, its example configs, and the C++ library.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "pocl-opencl-icd | opencl-icd")
# What find_package(convoy) looks for.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "ocl-icd-opencl-dev, libclblast-dev, libfmt-dev, nlohmann-json3-dev, zlib1g-dev, libjpeg-dev, libpng-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS dataset-fashion-mnist)
if(CONVOY_WITH_READERS)
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", libcsv-dev, libutf8proc-dev, libtiff-dev, libwebp-dev, libzip-dev")
endif()
if(CONVOY_WITH_ONNX)
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", libonnx-dev, libprotobuf-dev")
endif()
if(CONVOY_WITH_MPI)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", openmpi-bin")
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", libopenmpi-dev")
endif()
include(CPack)
