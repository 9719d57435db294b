crewpool_test(flow_test
  SOURCES channel_test.cpp limited_test.cpp map_test.cpp rate_test.cpp retry_test.cpp
          semaphore_test.cpp serial_test.cpp
  LIBRARIES test_support)
