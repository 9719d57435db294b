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
add_library(conda_folly INTERFACE)
target_link_libraries(conda_folly INTERFACE conda -lfolly -lglog -lfmt -ljemalloc)
target_compile_definitions(conda_folly INTERFACE GLOG_USE_GLOG_EXPORT)
add_contender(folly folly.cpp "folly ${folly_version}" conda_folly)
add_contender(folly_flow folly_flow.cpp "folly ${folly_version}" conda_folly)
add_contender(folly-unfair folly_unfair.cpp "folly ${folly_version} LifoSem" conda_folly)

conda_version(taskflow taskflow_version)
add_contender(taskflow taskflow.cpp "Taskflow ${taskflow_version}" conda)

# These two are years newer than Debian's, so both versions run. Debian's Asio has no channels.
conda_version(libboost-headers boost_version)
add_contender(asio-conda asio.cpp "Boost.Asio ${boost_version}" conda)
add_contender(asio-conda_flow asio_flow.cpp "Boost.Asio ${boost_version}" conda)
conda_version(tbb tbb_version)
add_contender(tbb-conda tbb.cpp "oneTBB ${tbb_version}" conda -ltbb)

include(cmake/CompileTimeContenders.cmake)
include(cmake/JavaContenders.cmake)
