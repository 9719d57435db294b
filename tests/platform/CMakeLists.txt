crewpool_test(platform_test
  SOURCES mutex_test.cpp platform_test.cpp
  INTERNALS platform/cgroup.cpp
  LIBRARIES test_support)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_sources(platform_test PRIVATE linux_test.cpp)
endif()

# Apart, since its copy of the portable back end would replace the one that platform_test checks.
crewpool_test(slab_depot_test
  SOURCES slab_depot_test.cpp
  INTERNALS platform/slab_depot.cpp platform/fork.cpp platform/os_portable.cpp
  LIBRARIES test_support)
