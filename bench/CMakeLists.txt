# One executable per contender. scripts/bench.sh configures this project twice, because the peers
# from conda-forge need conda-forge's compiler.
cmake_minimum_required(VERSION 3.21)
project(crewpool_bench LANGUAGES CXX)

set(CONDA_PEERS "" CACHE PATH "Build the peers in this conda environment, not the system's")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin CACHE PATH "Where contenders go")

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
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

function(add_tbb_contender name)
  find_package(TBB 2021 CONFIG QUIET)
  if(TBB_FOUND)
    add_contender(${name} tbb.cpp "oneTBB ${TBB_VERSION}" TBB::tbb)
  else()
    skip(oneTBB)
  endif()
endfunction()

if(CONDA_PEERS)
  include(cmake/CondaContenders.cmake)
else()
  include(cmake/SystemContenders.cmake)
endif()
