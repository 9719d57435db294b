# Only its own peers see the environment, which has another Boost and another oneTBB.
add_library(conda INTERFACE)
target_include_directories(conda SYSTEM INTERFACE ${CONDA_PEERS}/include)
target_link_directories(conda INTERFACE ${CONDA_PEERS}/lib)

function(conda_version package result)
  file(GLOB record ${CONDA_PEERS}/conda-meta/${package}-[0-9]*.json)
  file(READ ${record} json)
  string(JSON version GET "${json}" version)
  set(${result} ${version} PARENT_SCOPE)
endfunction()

# Linked by name: folly's CMake package asks for development files that its users do not need.
conda_version(folly folly_version)
add_contender(folly folly.cpp "folly ${folly_version}" conda -lfolly -lglog -lfmt -ljemalloc)
target_compile_definitions(folly PRIVATE GLOG_USE_GLOG_EXPORT)

conda_version(taskflow taskflow_version)
add_contender(taskflow taskflow.cpp "Taskflow ${taskflow_version}" conda)

# Years newer than Debian's, so both run.
conda_version(tbb tbb_version)
add_contender(tbb-conda tbb.cpp "oneTBB ${tbb_version}" conda -ltbb)

include(cmake/CompileTimeContenders.cmake)
include(cmake/JavaContenders.cmake)
