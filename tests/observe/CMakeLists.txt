crewpool_test(observe_test
  SOURCES format_test.cpp probe_test.cpp watchdog_test.cpp
  INTERNALS observe/text.cpp
  LIBRARIES test_support)

if(TARGET crewpool::trace)
  find_package(nlohmann_json CONFIG REQUIRED)
  crewpool_test(trace_test
    SOURCES trace_test.cpp
    LIBRARIES crewpool::trace nlohmann_json::nlohmann_json test_support)
endif()

# It runs the programs `promtool` and `prometheus`, and skips those tests if they are not installed.
if(TARGET crewpool::prometheus AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  crewpool_test(prometheus_test
    SOURCES prometheus_test.cpp
    LIBRARIES crewpool::prometheus test_support)
endif()
