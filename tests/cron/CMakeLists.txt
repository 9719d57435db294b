crewpool_test(cron_test
  SOURCES rules_test.cpp brute_force_test.cpp dialect_test.cpp scheduler_test.cpp zone_test.cpp
  LIBRARIES crewpool::cron test_support
  INTERNALS cron/local_zone.cpp cron/text.cpp cron/zone_name.cpp cron/zone_offset.cpp)
target_compile_definitions(cron_test PRIVATE CRON_CASES_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

# A program of its own, since it replaces the tz database, by way of a weak symbol.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  crewpool_test(cron_reload_test SOURCES reload_test.cpp LIBRARIES crewpool::cron)
endif()

option(CREWPOOL_FUZZ "Build the libFuzzer programs (needs Clang)" OFF)
if(CREWPOOL_FUZZ)
  if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    message(FATAL_ERROR "CREWPOOL_FUZZ needs Clang")
  endif()
  # The fuzzer compiles its own copy of the sources, so that only it is instrumented.
  get_target_property(cron_sources crewpool_cron SOURCES)
  list(TRANSFORM cron_sources PREPEND ${PROJECT_SOURCE_DIR}/src/cron/)
  add_executable(fuzz_cron fuzz_cron.cpp ${cron_sources})
  set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_compile_options(fuzz_cron PRIVATE ${sanitizers})
  target_link_options(fuzz_cron PRIVATE ${sanitizers})
  target_include_directories(fuzz_cron PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(fuzz_cron PRIVATE crewpool::crewpool)
endif()
