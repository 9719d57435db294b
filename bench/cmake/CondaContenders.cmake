list(PREPEND CMAKE_PREFIX_PATH ${CONDA_PEERS})
include_directories(SYSTEM ${CONDA_PEERS}/include)
link_directories(${CONDA_PEERS}/lib)

function(conda_version package result)
  file(GLOB record ${CONDA_PEERS}/conda-meta/${package}-[0-9]*.json)
  file(READ ${record} json)
  string(JSON version GET "${json}" version)
  set(${result} ${version} PARENT_SCOPE)
endfunction()

# Linked by name: folly's CMake package asks for development files that its users do not need.
conda_version(folly folly_version)
add_contender(folly folly.cpp "folly ${folly_version}" -lfolly -lglog -lfmt -ljemalloc)
target_compile_definitions(folly PRIVATE GLOG_USE_GLOG_EXPORT)

conda_version(taskflow taskflow_version)
add_contender(taskflow taskflow.cpp "Taskflow ${taskflow_version}")

# Years newer than Debian's, so both run.
add_tbb_contender(tbb-conda)

include(cmake/CompileTimeContenders.cmake)
include(cmake/JavaContenders.cmake)
