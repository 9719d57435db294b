if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  crewpool_test(faults_test
    SOURCES arguments_test.cpp shortage_test.cpp system_test.cpp
    LIBRARIES test_interposers test_support)
endif()
