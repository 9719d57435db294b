# One executable per contender, all from one compiler.
cmake_minimum_required(VERSION 4.4)
project(crewpool_bench LANGUAGES CXX)

set(CONDA_PEERS "" CACHE PATH "A conda environment with further peers")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin CACHE PATH "Where contenders go")

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Werror)
find_package(Threads REQUIRED)

add_library(harness STATIC
  harness/contender.cpp harness/measure.cpp harness/tally.cpp harness/tasks.cpp)
target_include_directories(harness PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(harness PUBLIC Threads::Threads)

# The driver reports executables named <contender>_<part> as one contender.
function(add_contender name source version)
  string(APPEND version ", ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
  file(CONFIGURE OUTPUT ${name}_version.cpp CONTENT
       [[namespace bench { extern const char* const contender_version = "@version@"; }]])
  add_executable(${name} contenders/${source} ${PROJECT_BINARY_DIR}/${name}_version.cpp)
  target_link_libraries(${name} PRIVATE harness ${ARGN})
endfunction()

function(skip contender)
  message(NOTICE "bench: skipping ${contender}, which is not installed")
endfunction()

# For peers whose own files carry no version.
function(debian_version package result)
  execute_process(COMMAND dpkg-query --show "--showformat=\${Version}" ${package}
                  OUTPUT_VARIABLE version ERROR_QUIET)
  string(REGEX MATCH "^[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
  set(${result} ${version} PARENT_SCOPE)
endfunction()

include(cmake/SystemContenders.cmake)
if(CONDA_PEERS)
  include(cmake/CondaContenders.cmake)
endif()
