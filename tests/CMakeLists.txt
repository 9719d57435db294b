find_package(GTest REQUIRED)
include(GoogleTest)

# One program per layer. Each test runs in its own process, so a hang names its test.
# INTERNALS are the files of src/ that it tests directly, and that a shared library would hide.
# OWN_FLAGS says that it sets some, and so cannot use the precompiled headers.
function(crewpool_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "OWN_FLAGS" "" "SOURCES;LIBRARIES;INTERNALS")
  add_executable(${name} ${arg_SOURCES})
  if(BUILD_SHARED_LIBS)
    list(TRANSFORM arg_INTERNALS PREPEND ${PROJECT_SOURCE_DIR}/src/)
    target_sources(${name} PRIVATE ${arg_INTERNALS})
  endif()
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE crewpool::crewpool GTest::gtest_main ${arg_LIBRARIES})
  if(NOT arg_OWN_FLAGS AND NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${name} REUSE_FROM test_headers)
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120 PROPERTIES TIMEOUT 120)
endfunction()

# First, so that it keeps the build's own optimisation.
add_subdirectory(stress)
# The rest compile sooner with less, and spend their time in the library.
add_compile_options($<$<CONFIG:Release>:-O1>)

# These checks guard each use of a pointer, and take a third of the time to compile a test. The library keeps them.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=[a-z,]*undefined")
  add_compile_options(-fno-sanitize=null,alignment,pointer-overflow)
endif()

# Every test begins with the same headers, which take longer to read than most tests do.
file(CONFIGURE OUTPUT nothing.cpp CONTENT "int main() {}\n")
add_executable(test_headers ${CMAKE_CURRENT_BINARY_DIR}/nothing.cpp)
set_target_properties(test_headers PROPERTIES UNITY_BUILD OFF)
target_link_libraries(test_headers PRIVATE crewpool::crewpool GTest::gtest)
target_precompile_headers(test_headers PRIVATE <crewpool/crewpool.hpp> <gtest/gtest.h>
  <filesystem> <format> <fstream> <random>)

add_subdirectory(support)
add_subdirectory(platform)
add_subdirectory(task)
add_subdirectory(pool)
add_subdirectory(fork_join)
add_subdirectory(schedule)
add_subdirectory(future)
add_subdirectory(flow)
add_subdirectory(cron)
add_subdirectory(durable)
add_subdirectory(observe)
add_subdirectory(adapters)
add_subdirectory(faults)
add_subdirectory(differential)

if(CREWPOOL_EXAMPLES)
  add_subdirectory(bench)
  add_subdirectory(docs)
  add_subdirectory(misuse)
  add_subdirectory(package)
endif()
if(CREWPOOL_SERVICE)
  add_subdirectory(monitoring)
  add_subdirectory(service)
endif()
