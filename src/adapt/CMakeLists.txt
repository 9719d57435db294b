list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)

# Defines the header-only crewpool::<name>, if <package> is found.
function(crewpool_adapter name package library)
  find_package(${package} QUIET)
  if(NOT ${package}_FOUND)
    message(STATUS "crewpool: ${package} was not found, so crewpool::${name} is left out")
    return()
  endif()
  add_library(crewpool_${name} INTERFACE)
  target_link_libraries(crewpool_${name} INTERFACE crewpool::crewpool ${library})
  crewpool_export(crewpool_${name} ${name} NEEDS ${package})
endfunction()

crewpool_adapter(asio BoostAsio Boost::headers)
crewpool_adapter(httplib CppHttplib httplib::httplib)
