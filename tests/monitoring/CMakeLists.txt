find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

add_test(NAME monitoring_alerts
  COMMAND promtool test rules ${CMAKE_CURRENT_SOURCE_DIR}/alerts_test.yml)
add_test(NAME monitoring_live
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/live_test.py
          $<TARGET_FILE:crewpool_service>)
set_tests_properties(monitoring_live PROPERTIES
  TIMEOUT 300 ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/service)
