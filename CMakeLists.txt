cmake_minimum_required(VERSION 3.21)
project(crewpool VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "An elastic, bounded thread pool and scheduler for C++20 services")

option(BUILD_TESTING "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(CREWPOOL_EXAMPLES "Build the examples" OFF)
option(CREWPOOL_SERVICE "Build the example HTTP service" OFF)
option(CREWPOOL_MODEL "Build the model checker" OFF)
option(CREWPOOL_PORTABLE "Use the portable back end on Linux too" OFF)
option(CREWPOOL_STRICT "Compile with strict warnings, as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)

if(CREWPOOL_STRICT)
  add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow
                      -Wold-style-cast -Woverloaded-virtual -Werror)
endif()

include(GNUInstallDirs)
include(cmake/Package.cmake)
add_subdirectory(src)
crewpool_install_package()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
if(CREWPOOL_MODEL)
  add_subdirectory(tests/model)
endif()
if(CREWPOOL_EXAMPLES)
  add_subdirectory(examples)
endif()
if(CREWPOOL_SERVICE)
  add_subdirectory(examples/service)
endif()
