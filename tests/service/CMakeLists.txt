# A packaged cpp-httplib is not instrumented. ThreadSanitizer sees its memcpy and memcmp but not its
# atomics, such as the guards of its statics, and reports races inside it.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=[a-z,]*thread")
  return()
endif()

find_package(Python3 3.8 REQUIRED COMPONENTS Interpreter)

add_test(NAME service
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/service_test.py
          $<TARGET_FILE:crewpool_service>)
set_tests_properties(service PROPERTIES TIMEOUT 300)
