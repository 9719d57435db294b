# Each test builds and runs consumer/ in a temporary folder, with crewpool brought in another way.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING OR NOT CREWPOOL_INSTALL)
  return()
endif()

add_test(NAME package_refuses_an_old_compiler
         COMMAND ${CMAKE_COMMAND} -DCMAKE_CXX_COMPILER_ID=GNU -DCMAKE_CXX_COMPILER_VERSION=15.2.0
                 -P ${PROJECT_SOURCE_DIR}/cmake/Compiler.cmake)
set_tests_properties(package_refuses_an_old_compiler PROPERTIES
  PASS_REGULAR_EXPRESSION "Error.*needs GCC 16 or clang 22, not GNU 15.2.0")

set(components "")
foreach(component asio cron httplib postgres prometheus sqlite trace)
  if(TARGET crewpool::${component})
    string(APPEND components " ${component}")
  endif()
endforeach()

set(ways this_build shared_build fetch_content)
set(apart "")
foreach(component opentelemetry standalone_asio)
  if(TARGET crewpool::${component})
    string(APPEND apart " ${component}")
  endif()
endforeach()
if(apart)
  list(APPEND ways apart)
endif()
set(CREWPOOL_LATEST "" CACHE PATH "A prefix with the latest Boost, Asio and OpenTelemetry, to test with")
if(CREWPOOL_LATEST)
  list(APPEND ways latest)
endif()

foreach(way IN LISTS ways)
  add_test(NAME package_${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/ways_in.sh ${way})
  set_tests_properties(package_${way} PROPERTIES TIMEOUT 600 COST 30)
  set_property(TEST package_${way} PROPERTY ENVIRONMENT
    "BUILD=${PROJECT_BINARY_DIR}" "VERSION=${PROJECT_VERSION}" "COMPONENTS=${components}"
    "CXX=${CMAKE_CXX_COMPILER}" "CXXFLAGS=${CMAKE_CXX_FLAGS}" "LATEST=${CREWPOOL_LATEST}"
    "APART=${apart}" "opentelemetry-cpp_DIR=${opentelemetry-cpp_DIR}")
endforeach()

# A user's tools, against a library that was built without them.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize|_GLIBCXX_DEBUG")
  set(tools thread_sanitizer address_sanitizer debug_containers)
  if(NOT BUILD_SHARED_LIBS)
    list(APPEND tools two_copies)
  endif()
  foreach(tool IN LISTS tools)
    add_test(NAME package_${tool} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tools.sh ${tool})
    set_tests_properties(package_${tool} PROPERTIES TIMEOUT 300
      ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER}")
  endforeach()
endif()
