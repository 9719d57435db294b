# Finds a Boost whose Asio has standard executors. Sets BoostAsio_FOUND and defines
# BoostAsio::BoostAsio. Some packages, such as conda-forge's libboost-headers, have the headers and
# no CMake files, so it looks for both, in the user's prefixes before the system's.
function(_boost_asio_is_recent result folder)
  file(STRINGS ${folder}/boost/version.hpp line REGEX "^#define BOOST_VERSION ")
  string(REGEX MATCH "[0-9]+" version "${line}")
  if(version LESS 107400)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

foreach(_scope "NO_CMAKE_SYSTEM_PATH;NO_SYSTEM_ENVIRONMENT_PATH" "")
  if(NOT BoostAsio_INCLUDE_DIR)
    find_package(Boost 1.74 CONFIG QUIET ${_scope})
    if(Boost_FOUND)
      break()
    endif()
    find_path(BoostAsio_INCLUDE_DIR boost/asio.hpp VALIDATOR _boost_asio_is_recent ${_scope}
              HINTS ${Boost_ROOT} ${BOOST_ROOT} ENV Boost_ROOT ENV BOOST_ROOT PATH_SUFFIXES include)
  endif()
endforeach()

set(BoostAsio_FOUND FALSE)
if(BoostAsio_INCLUDE_DIR OR Boost_FOUND)
  set(BoostAsio_FOUND TRUE)
endif()
if(BoostAsio_FOUND AND NOT TARGET BoostAsio::BoostAsio)
  add_library(BoostAsio::BoostAsio INTERFACE IMPORTED)
  if(BoostAsio_INCLUDE_DIR)
    target_include_directories(BoostAsio::BoostAsio INTERFACE ${BoostAsio_INCLUDE_DIR})
  else()
    target_link_libraries(BoostAsio::BoostAsio INTERFACE Boost::headers)
  endif()
endif()
