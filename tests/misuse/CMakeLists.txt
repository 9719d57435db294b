find_package(Python3 REQUIRED COMPONENTS Interpreter)
separate_arguments(flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS}")
add_test(NAME misuse
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check.py
                 ${CMAKE_CXX_COMPILER} ${flags} -I${PROJECT_SOURCE_DIR}/include)
set_tests_properties(misuse PROPERTIES TIMEOUT 300)
