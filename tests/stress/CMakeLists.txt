add_executable(crewpool_stress
  body.cpp
  compose_operations.cpp
  control_operations.cpp
  flow_round.cpp
  journey.cpp
  journey_round.cpp
  ledger.cpp
  main.cpp
  parts.cpp
  round.cpp
  schedule_operations.cpp
  submission.cpp
  task_operations.cpp
  torrent.cpp
  verdict.cpp)
target_include_directories(crewpool_stress PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(crewpool_stress PRIVATE crewpool::crewpool)

add_test(NAME stress COMMAND crewpool_stress --seconds 4)
set_tests_properties(stress PROPERTIES TIMEOUT 120)
