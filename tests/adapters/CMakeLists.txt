if(TARGET crewpool::asio)
  crewpool_test(asio_test SOURCES asio_test.cpp LIBRARIES crewpool::asio test_support)
  # ThreadSanitizer cannot model Asio's fences, and GCC warns of each. The tests need none of them.
  target_compile_definitions(asio_test PRIVATE BOOST_ASIO_DISABLE_FENCED_BLOCK)
  # Boost 1.74 would use std::result_of, which libc++ has removed.
  target_compile_definitions(asio_test PRIVATE BOOST_ASIO_HAS_STD_INVOKE_RESULT)
endif()
if(TARGET crewpool::httplib)
  crewpool_test(httplib_test SOURCES httplib_test.cpp LIBRARIES crewpool::httplib test_support)
endif()
