crewpool_test(platform_test
  SOURCES platform_test.cpp
  INTERNALS platform/cgroup.cpp
  LIBRARIES test_support)
