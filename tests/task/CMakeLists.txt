crewpool_test(task_test SOURCES task_test.cpp future_test.cpp slab_depot_test.cpp LIBRARIES test_support)
