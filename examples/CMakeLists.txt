if(MINGW)
  link_libraries(stdc++exp)  # has the part of std::print that writes to a console
endif()

add_executable(crewpool_demo demo/main.cpp)
target_link_libraries(crewpool_demo PRIVATE crewpool::crewpool)

add_executable(crewpool_sizing sizing/main.cpp)
target_link_libraries(crewpool_sizing PRIVATE crewpool::crewpool)

if(TARGET crewpool::sqlite AND TARGET crewpool::postgres)
  add_executable(crewpool_jobs_demo jobs/main.cpp)
  target_link_libraries(crewpool_jobs_demo PRIVATE crewpool::sqlite crewpool::postgres)
  target_compile_options(crewpool_jobs_demo PRIVATE -O0)  # it waits on a database
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  add_test(NAME demo COMMAND crewpool_demo ${PROJECT_SOURCE_DIR}/include)
  set_tests_properties(demo PROPERTIES
    PASS_REGULAR_EXPRESSION "threads #\\.+ .*[1-9][0-9]* files: [1-9][0-9]* bytes.*blocks: [1-9]" TIMEOUT 120)
  if(TARGET crewpool_jobs_demo)
    add_test(NAME jobs_demo COMMAND crewpool_jobs_demo)
    set_tests_properties(jobs_demo PROPERTIES TIMEOUT 120)
  endif()
endif()
