crewpool_test(task_test
  SOURCES task_test.cpp future_test.cpp slab_depot_test.cpp
  INTERNALS task/slab_depot.cpp platform/fork.cpp platform/os_portable.cpp
  LIBRARIES test_support)
