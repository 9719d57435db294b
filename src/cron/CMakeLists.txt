add_library(crewpool_cron
  cron.cpp
  day_set.cpp
  expression.cpp
  field.cpp
  local_zone.cpp
  next_run.cpp
  offsets.cpp
  pattern.cpp
  text.cpp
  zone.cpp
  zone_name.cpp)
target_include_directories(crewpool_cron PRIVATE ..)
target_link_libraries(crewpool_cron PUBLIC crewpool::crewpool)
crewpool_hide_internals(crewpool_cron ADDON)
crewpool_export(crewpool_cron cron)
crewpool_pkg_config(crewpool_cron REQUIRES crewpool)
