# Optional targets from a git URL, with the libraries of CMAKE_PREFIX_PATH before the system's.
cmake_minimum_required(VERSION 4.4)
project(latest LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(crewpool GIT_REPOSITORY ${CREWPOOL_URL} GIT_TAG main)
FetchContent_MakeAvailable(crewpool)
find_package(GTest REQUIRED)
set(tests ${crewpool_SOURCE_DIR}/tests)

add_library(support STATIC ${tests}/support/support.cpp)
target_include_directories(support PUBLIC ${tests})
target_link_libraries(support PUBLIC crewpool::crewpool GTest::gtest_main)
foreach(adapter asio standalone_asio)
  add_executable(${adapter}_test ${tests}/adapters/asio_test.cpp
                 ${tests}/adapters/asio_futures_test.cpp)
  target_link_libraries(${adapter}_test PRIVATE crewpool::${adapter} support)
endforeach()

add_executable(consumer ${tests}/package/consumer/main.cpp)
target_link_libraries(consumer PRIVATE crewpool::opentelemetry crewpool::postgres crewpool::sqlite)
target_compile_definitions(consumer PRIVATE WITH_opentelemetry WITH_postgres WITH_sqlite)
