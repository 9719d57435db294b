find_package(crewpool CONFIG QUIET)
if(crewpool_FOUND)
  foreach(part pool timers composition)
    add_contender(crewpool_${part} crewpool_${part}.cpp "crewpool ${crewpool_VERSION}"
                  crewpool::crewpool)
  endforeach()
  add_contender(crewpool_cron crewpool_cron.cpp "crewpool ${crewpool_VERSION}" crewpool::cron)
else()
  skip(crewpool)
endif()

find_package(Boost 1.74 CONFIG QUIET)
if(Boost_FOUND)
  add_contender(asio asio.cpp "Boost.Asio ${Boost_VERSION}" Boost::headers)
  # Boost 1.74 does not recognise clang's standard coroutines, and clang-tidy parses this file.
  target_compile_definitions(asio PRIVATE BOOST_ASIO_HAS_CO_AWAIT BOOST_ASIO_HAS_STD_COROUTINE)
else()
  skip(Boost.Asio)
endif()

add_tbb_contender(tbb)

find_path(MOODYCAMEL_INCLUDE_DIR blockingconcurrentqueue.h
          PATH_SUFFIXES concurrentqueue concurrentqueue/moodycamel)
if(MOODYCAMEL_INCLUDE_DIR)
  debian_version(libconcurrentqueue-dev moodycamel_version)
  add_contender(moodycamel moodycamel.cpp "moodycamel ${moodycamel_version}")
  target_include_directories(moodycamel SYSTEM PRIVATE ${MOODYCAMEL_INCLUDE_DIR})
else()
  skip(moodycamel)
endif()
