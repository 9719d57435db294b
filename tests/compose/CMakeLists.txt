crewpool_test(compose_test
  SOURCES batch_test.cpp continuation_test.cpp coroutine_test.cpp coroutine_start_test.cpp
          last_owner_test.cpp serial_test.cpp
  LIBRARIES test_support)
