# Finds cpp-httplib by its own CMake package or, as Debian ships it, by pkg-config. Looking for the
# files would not do: a compiled copy needs the definitions that it was built with.
# Sets CppHttplib_FOUND and defines httplib::httplib, the name that its own package uses.
if(NOT TARGET httplib::httplib)
  find_package(httplib CONFIG QUIET)
endif()
if(NOT TARGET httplib::httplib)
  find_package(PkgConfig QUIET)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(CppHttplibPc QUIET IMPORTED_TARGET cpp-httplib)
  endif()
  if(TARGET PkgConfig::CppHttplibPc)
    add_library(httplib::httplib INTERFACE IMPORTED)
    target_link_libraries(httplib::httplib INTERFACE PkgConfig::CppHttplibPc)
  endif()
endif()

set(CppHttplib_FOUND FALSE)
if(TARGET httplib::httplib)
  set(CppHttplib_FOUND TRUE)
endif()
