# Finds a Boost whose Asio has standard executors. Sets BoostAsio_FOUND and defines Boost::headers.
find_package(Boost 1.74 CONFIG QUIET)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(BoostAsio REQUIRED_VARS Boost_FOUND)
