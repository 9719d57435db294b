include(CMakePackageConfigHelpers)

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
    # Its own calls go direct. It is never unloaded, since a thread may still be on its way out.
    target_link_options(${target} PRIVATE
      LINKER:--version-script=${exports} LINKER:-Bsymbolic-functions LINKER:-z,nodelete)
  endif()
endfunction()

# Publishes a library as crewpool::<name>, in the build tree and in the installed package.
# One that NEEDS <Package> gets an export file of its own and takes any cmake/Find<Package>.cmake along,
# so that consumers without that package can still use the rest.
function(crewpool_export target name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "NEEDS" "")
  add_library(crewpool::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name}
    POSITION_INDEPENDENT_CODE ON
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  if(arg_NEEDS)
    set(destination ${CMAKE_INSTALL_LIBDIR}/cmake/crewpool)
    install(TARGETS ${target} EXPORT crewpool-${name}-targets)
    install(EXPORT crewpool-${name}-targets NAMESPACE crewpool:: DESTINATION ${destination})
    install(FILES ${PROJECT_SOURCE_DIR}/cmake/Find${arg_NEEDS}.cmake DESTINATION ${destination}
            OPTIONAL)
  else()
    install(TARGETS ${target} EXPORT crewpool-targets)
  endif()
endfunction()

function(crewpool_install_package)
  set(destination ${CMAKE_INSTALL_LIBDIR}/cmake/crewpool)
  configure_package_config_file(cmake/crewpool-config.cmake.in crewpool-config.cmake
                                INSTALL_DESTINATION ${destination})
  write_basic_package_version_file(crewpool-config-version.cmake COMPATIBILITY SameMinorVersion)
  install(DIRECTORY include/crewpool TYPE INCLUDE)
  install(EXPORT crewpool-targets NAMESPACE crewpool:: DESTINATION ${destination})
  install(FILES ${PROJECT_BINARY_DIR}/crewpool-config.cmake
                ${PROJECT_BINARY_DIR}/crewpool-config-version.cmake
          DESTINATION ${destination})
endfunction()
