add_library(crewpool_cron
  ambiguity.cpp
  cron.cpp
  day_set.cpp
  dialect.cpp
  expression.cpp
  field.cpp
  form.cpp
  local_zone.cpp
  macro.cpp
  next_run.cpp
  offsets.cpp
  pattern.cpp
  text.cpp
  weekdays.cpp
  zone.cpp
  zone_name.cpp
  zone_offset.cpp
  zone_prefix.cpp)
target_include_directories(crewpool_cron PRIVATE ..)
target_link_libraries(crewpool_cron PUBLIC crewpool::crewpool)
crewpool_hide_internals(crewpool_cron ADDON)
crewpool_export(crewpool_cron cron)
crewpool_pkg_config(crewpool_cron REQUIRES crewpool)
