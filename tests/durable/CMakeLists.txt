if(NOT TARGET crewpool::sqlite OR NOT TARGET crewpool::postgres OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
set(python $<TARGET_FILE:Python3::Interpreter> -B)
add_compile_options(-O0)  # they wait on databases

# One suite for both back ends: test by test on SQLite, and as a whole on one server.
add_executable(durable_test fixture.cpp ending_test.cpp enqueue_test.cpp running_test.cpp schedule_test.cpp)
target_link_libraries(durable_test PRIVATE crewpool::sqlite crewpool::postgres test_support GTest::gtest_main)
if(TARGET crewpool::prometheus)
  target_sources(durable_test PRIVATE metrics_test.cpp)
  target_link_libraries(durable_test PRIVATE crewpool::prometheus)
endif()
gtest_discover_tests(durable_test TEST_PREFIX durable. TEST_FILTER "-Postgres.*:Notifying.*"
                     DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120 PROPERTIES TIMEOUT 120)
add_test(NAME durable.on_postgres
         COMMAND ${python} ${PROJECT_SOURCE_DIR}/scripts/postgres_server.py $<TARGET_FILE:durable_test>
                 --gtest_filter=-Sqlite.*:Schedule.*:InVirtualTime.*:Metrics.*)
set_tests_properties(durable.on_postgres PROPERTIES TIMEOUT 300 COST 20)

add_executable(durable_replica replica.cpp)
target_link_libraries(durable_replica PRIVATE crewpool::sqlite crewpool::postgres)

function(test_both name script program)
  foreach(back_end sqlite postgres)
    add_test(NAME durable.${name}_on_${back_end}
             COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/${script} $<TARGET_FILE:${program}> ${back_end} ${ARGN})
    set_tests_properties(durable.${name}_on_${back_end} PROPERTIES TIMEOUT 300 COST 20)
  endforeach()
endfunction()

# Leases run out in real time, which makes these slow. A sanitizer gets them from `make chaos`.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  set_target_properties(durable_replica PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()
test_both(faults faults_test.py durable_replica)
if(TARGET crewpool-jobs)
  test_both(cli cli_test.py crewpool-jobs)
endif()
