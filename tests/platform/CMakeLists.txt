crewpool_test(platform_test
  SOURCES mutex_test.cpp platform_test.cpp
  INTERNALS platform/cgroup.cpp
  LIBRARIES test_support)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_sources(platform_test PRIVATE linux_test.cpp)
endif()
