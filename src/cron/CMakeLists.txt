list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
find_package(Cctz QUIET)
if(NOT Cctz_FOUND)
  message(STATUS "crewpool: cctz was not found, so crewpool::cron is left out")
  return()
endif()

add_library(crewpool_cron
  cron.cpp
  day_set.cpp
  expression.cpp
  field.cpp
  next_run.cpp
  pattern.cpp
  text.cpp
  zone.cpp)
target_include_directories(crewpool_cron PRIVATE ..)
target_link_libraries(crewpool_cron PUBLIC crewpool::crewpool PRIVATE cctz::cctz)
crewpool_hide_internals(crewpool_cron ADDON)
crewpool_export(crewpool_cron cron NEEDS Cctz)
crewpool_pkg_config(crewpool_cron REQUIRES crewpool LIBS -lcctz)
