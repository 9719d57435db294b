crewpool_test(pool_test
  SOURCES admission_test.cpp queue_test.cpp
  LIBRARIES test_support)
