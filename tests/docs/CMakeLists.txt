# Every ```cpp block of the manual is a whole program, which must compile and exit with 0.
set(CMAKE_UNITY_BUILD OFF)  # each is one file, compiled as a reader would

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})

# For the examples that begin with this header anyway.
add_executable(docs_header ${CMAKE_CURRENT_BINARY_DIR}/../nothing.cpp)
target_link_libraries(docs_header PRIVATE crewpool::crewpool)
target_compile_options(docs_header PRIVATE -O0)
target_precompile_headers(docs_header PRIVATE <crewpool/crewpool.hpp>)

function(add_example name code)
  # An example that includes <crewpool/cron.hpp> links crewpool::cron, and so on.
  string(REGEX MATCHALL "<crewpool/[a-z/]+\\.hpp>" libraries "${code}")
  list(TRANSFORM libraries REPLACE "<crewpool/(durable/)?([a-z]+)\\.hpp>" "crewpool::\\2")
  foreach(library IN LISTS libraries)
    if(NOT TARGET ${library})
      message(STATUS "Leaving out ${name}, which needs ${library}")
      return()
    endif()
  endforeach()
  file(GENERATE OUTPUT ${name}.cpp CONTENT "${code}")
  add_executable(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE ${libraries})
  target_compile_options(${name} PRIVATE -O0)  # they are many, and none is slow
  if(code MATCHES "^#include <crewpool/crewpool.hpp>" AND NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${name} REUSE_FROM docs_header)
  endif()
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 60)
endfunction()

foreach(page IN LISTS pages)
  cmake_path(GET page STEM stem)
  file(READ ${page} rest)
  set(number 0)
  while(rest MATCHES "```cpp\n(.*)")
    set(rest "${CMAKE_MATCH_1}")
    string(FIND "${rest}" "```" length)
    string(SUBSTRING "${rest}" 0 ${length} code)
    math(EXPR number "${number} + 1")
    add_example(docs_${stem}_${number} "${code}")
  endwhile()
endforeach()
