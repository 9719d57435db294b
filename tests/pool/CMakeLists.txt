# A shared library hides the parts.
if(NOT BUILD_SHARED_LIBS)
  set(parts_test parts_test.cpp)
endif()

crewpool_test(pool_test
  SOURCES accepted_test.cpp admission_test.cpp cycles_test.cpp hooks_test.cpp lifecycle_test.cpp
    lifetime_test.cpp limits_test.cpp ${parts_test} queue_test.cpp scale_test.cpp settings_test.cpp
    threads_test.cpp waiting_test.cpp
  LIBRARIES test_support)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  crewpool_test(process_test SOURCES process_test.cpp LIBRARIES test_interposers test_support)
endif()
