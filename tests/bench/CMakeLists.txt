find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

add_test(NAME bench_report
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/report_test.py
          ${PROJECT_SOURCE_DIR}/bench/driver)
