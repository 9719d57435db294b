find_package(Python3 3.8 REQUIRED COMPONENTS Interpreter)

add_test(NAME service
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/service_test.py
          $<TARGET_FILE:crewpool_service>)
set_tests_properties(service PROPERTIES TIMEOUT 300)
