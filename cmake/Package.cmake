# How the libraries reach their users: as targets, and with CREWPOOL_INSTALL, as installed files.

if(CREWPOOL_INSTALL)
  include(CMakePackageConfigHelpers)
  include(GNUInstallDirs)
  set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/crewpool)
  configure_package_config_file(cmake/crewpool-config.cmake.in crewpool-config.cmake
                                INSTALL_DESTINATION ${package_dir}
                                PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
  write_basic_package_version_file(crewpool-config-version.cmake COMPATIBILITY SameMinorVersion)
  install(DIRECTORY include/crewpool TYPE INCLUDE)
  install(DIRECTORY monitoring/ DESTINATION ${CMAKE_INSTALL_DATADIR}/crewpool)
  install(FILES ${PROJECT_BINARY_DIR}/crewpool-config.cmake
                ${PROJECT_BINARY_DIR}/crewpool-config-version.cmake
                cmake/Module.cmake
          DESTINATION ${package_dir})
endif()

# Makes a shared library export only what platform/export.hpp marks. <role> is CORE or ADDON.
function(crewpool_hide_internals target role)
  if(NOT BUILD_SHARED_LIBS)
    return()
  endif()
  target_compile_definitions(${target} PUBLIC CREWPOOL_SHARED)
  set_target_properties(${target} PROPERTIES
    DEFINE_SYMBOL CREWPOOL_BUILDING_${role}
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
    set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports})
    if(role STREQUAL "ADDON")
      set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN)  # where the core lies
    endif()
    # Its own calls go direct. It is never unloaded, since a thread may still be on its way out.
    target_link_options(${target} PRIVATE
      LINKER:--version-script=${exports} LINKER:-Bsymbolic-functions LINKER:-z,nodelete)
  endif()
endfunction()

# Publishes a library as crewpool::<name>. One that NEEDS <Package> gets an export file of its own
# and takes any cmake/Find<Package>.cmake along, so that consumers without it can use the rest.
function(crewpool_export target name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "NEEDS" "")
  add_library(crewpool::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name}
    POSITION_INDEPENDENT_CODE ON
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  if(NOT CREWPOOL_INSTALL)
    if(NOT PROJECT_IS_TOP_LEVEL)
      set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)  # built only if it is linked
    endif()
    return()
  endif()
  if(arg_NEEDS)
    install(TARGETS ${target} EXPORT crewpool-${name}-targets)
    install(EXPORT crewpool-${name}-targets NAMESPACE crewpool:: DESTINATION ${package_dir})
    install(FILES ${PROJECT_SOURCE_DIR}/cmake/Find${arg_NEEDS}.cmake DESTINATION ${package_dir}
            OPTIONAL)
  else()
    install(TARGETS ${target} EXPORT crewpool-targets)
  endif()
endfunction()

# Installs a pkg-config file whose paths are relative to itself. A build is either static or
# shared, so everything that it needs is public, and `--static` makes no difference.
function(crewpool_pkg_config target)
  if(NOT CREWPOOL_INSTALL)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "REQUIRES;LIBS" "")
  string(REPLACE _ - module ${target})
  file(RELATIVE_PATH to_headers
       ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  set(cflags -pthread)
  if(BUILD_SHARED_LIBS)
    string(APPEND cflags " -DCREWPOOL_SHARED")
  endif()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/crewpool.pc.in ${module}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${module}.pc
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
