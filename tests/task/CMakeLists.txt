crewpool_test(task_test
  SOURCES task_test.cpp future_test.cpp
  LIBRARIES test_support)
