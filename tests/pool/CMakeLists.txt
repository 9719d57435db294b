crewpool_test(pool_test
  SOURCES admission_test.cpp hooks_test.cpp lifecycle_test.cpp lifetime_test.cpp limits_test.cpp
    queue_test.cpp threads_test.cpp
  LIBRARIES test_support)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  crewpool_test(process_test SOURCES process_test.cpp LIBRARIES test_interposers test_support)
endif()
