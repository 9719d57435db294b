find_package(GTest REQUIRED)
include(GoogleTest)

# One program per layer. Each test runs in its own process, so a hang names its test.
function(crewpool_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE crewpool::crewpool GTest::gtest_main ${arg_LIBRARIES})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)
endfunction()

add_subdirectory(support)
add_subdirectory(platform)
add_subdirectory(task)
add_subdirectory(pool)
add_subdirectory(cron)
add_subdirectory(stress)
add_subdirectory(regressions)
