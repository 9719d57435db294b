# Finds an Asio without Boost that has standard executors, as 1.18 and later do. Sets
# StandaloneAsio_FOUND and defines StandaloneAsio::StandaloneAsio.
find_path(StandaloneAsio_INCLUDE_DIR asio/execution/outstanding_work.hpp)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(StandaloneAsio REQUIRED_VARS StandaloneAsio_INCLUDE_DIR)
if(StandaloneAsio_FOUND AND NOT TARGET StandaloneAsio::StandaloneAsio)
  add_library(StandaloneAsio::StandaloneAsio INTERFACE IMPORTED)
  target_include_directories(StandaloneAsio::StandaloneAsio INTERFACE ${StandaloneAsio_INCLUDE_DIR})
endif()
