crewpool_test(platform_test SOURCES platform_test.cpp LIBRARIES test_support)
