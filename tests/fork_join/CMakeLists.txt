crewpool_test(fork_join_test
  SOURCES algorithms_test.cpp caller_test.cpp loop_test.cpp invoke_test.cpp pool_test.cpp
  LIBRARIES test_support)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  crewpool_test(fork_join_resources_test SOURCES resources_test.cpp
    LIBRARIES test_interposers test_support)
endif()
