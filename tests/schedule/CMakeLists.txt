crewpool_test(schedule_test
  SOURCES inbox_test.cpp lifecycle_test.cpp ordering_test.cpp pool_test.cpp timing_test.cpp
  INTERNALS schedule/timer_store.cpp
  LIBRARIES test_support)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_sources(schedule_test PRIVATE process_test.cpp)
endif()

# A shared library hides the parts.
if(NOT BUILD_SHARED_LIBS)
  target_sources(schedule_test PRIVATE parts_test.cpp)
endif()
