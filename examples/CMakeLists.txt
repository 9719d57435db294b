if(MINGW)
  link_libraries(stdc++exp)  # has the part of std::print that writes to a console
endif()

add_executable(crewpool_demo demo/main.cpp)
target_link_libraries(crewpool_demo PRIVATE crewpool::crewpool)

add_executable(crewpool_sizing sizing/main.cpp)
target_link_libraries(crewpool_sizing PRIVATE crewpool::crewpool)

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  add_test(NAME demo COMMAND crewpool_demo ${PROJECT_SOURCE_DIR}/include)
  set_tests_properties(demo PROPERTIES
    PASS_REGULAR_EXPRESSION "threads #\\.+ .*[1-9][0-9]* files: [1-9][0-9]* bytes.*blocks: [1-9]" TIMEOUT 120)
endif()
