if(TARGET crewpool::asio)
  crewpool_test(asio_test SOURCES asio_test.cpp asio_futures_test.cpp LIBRARIES crewpool::asio test_support)
  # ThreadSanitizer cannot model Asio's fences, and GCC warns of each. The tests need none of them.
  target_compile_definitions(asio_test PRIVATE BOOST_ASIO_DISABLE_FENCED_BLOCK)
  # Boost 1.74 would use std::result_of, which libc++ has removed.
  target_compile_definitions(asio_test PRIVATE BOOST_ASIO_HAS_STD_INVOKE_RESULT)
endif()
if(TARGET crewpool::httplib)
  crewpool_test(httplib_test SOURCES httplib_test.cpp LIBRARIES crewpool::httplib test_support)
endif()
if(TARGET crewpool::opentelemetry)
  find_package(opentelemetry-cpp CONFIG REQUIRED COMPONENTS sdk exporters_in_memory)
  crewpool_test(opentelemetry_test OWN_FLAGS
    SOURCES opentelemetry_test.cpp
    LIBRARIES crewpool::opentelemetry opentelemetry-cpp::in_memory_span_exporter
              opentelemetry-cpp::metrics test_support)
  if(TARGET crewpool::sqlite)
    target_link_libraries(opentelemetry_test PRIVATE crewpool::sqlite)
    target_compile_definitions(opentelemetry_test PRIVATE WITH_SQLITE)
  endif()
  target_compile_options(opentelemetry_test PRIVATE -O0)  # the SDK's headers are slow to optimise
endif()
