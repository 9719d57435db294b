# What each library's headers add to a compilation.

# add_compile_time_contender(CONTENDER VERSION HEADERS ... FLAGS ...)
function(add_compile_time_contender name version)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "HEADERS;FLAGS")
  list(JOIN arg_HEADERS " " headers)
  list(JOIN arg_FLAGS " " flags)
  configure_file(contenders/compile_time.py.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name}_compile
                 @ONLY)
endfunction()

if(crewpool_FOUND)
  get_target_property(crewpool_headers crewpool::crewpool INTERFACE_INCLUDE_DIRECTORIES)
  list(GET crewpool_headers 0 crewpool_headers)
  add_compile_time_contender(crewpool "crewpool ${crewpool_VERSION}"
    HEADERS crewpool/crewpool.hpp
    FLAGS -isystem ${crewpool_headers})
endif()

if(Boost_FOUND)
  add_compile_time_contender(asio "Boost.Asio ${Boost_VERSION}"
    HEADERS utility boost/asio/thread_pool.hpp boost/asio/post.hpp boost/asio/steady_timer.hpp)
endif()

add_compile_time_contender(folly "folly ${folly_version}"
  HEADERS folly/executors/CPUThreadPoolExecutor.h folly/futures/Future.h
  FLAGS -isystem ${CONDA_PEERS}/include -DGLOG_USE_GLOG_EXPORT)
