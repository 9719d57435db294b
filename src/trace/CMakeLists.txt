find_package(nlohmann_json 3.5 CONFIG QUIET)
if(NOT nlohmann_json_FOUND)
  message(STATUS "crewpool: nlohmann_json was not found, so crewpool::trace is left out")
  return()
endif()

add_library(crewpool_trace recording.cpp trace_json.cpp trace_recorder.cpp)
target_include_directories(crewpool_trace PRIVATE ..)
# It is all headers, and none of ours includes it, so the installed package does not need it.
target_link_libraries(crewpool_trace
  PUBLIC crewpool::crewpool
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
crewpool_hide_internals(crewpool_trace ADDON)
crewpool_export(crewpool_trace trace)
crewpool_pkg_config(crewpool_trace REQUIRES crewpool)
