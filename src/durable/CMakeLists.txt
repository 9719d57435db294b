if(NOT UNIX)
  return()
endif()
find_package(SQLite3 3.38 QUIET)
find_package(PostgreSQL 14 QUIET)

function(add_durable_library name)
  add_library(crewpool_${name} ${ARGN})
  target_include_directories(crewpool_${name} PRIVATE ..)
  # Most of a file's compile time goes on the same headers.
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(crewpool_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
  crewpool_hide_internals(crewpool_${name} ADDON)
endfunction()

# All that is not SQL of one database. Programs get it through a back end.
if(SQLite3_FOUND OR PostgreSQL_FOUND)
  add_durable_library(durable
    backend.cpp checks.cpp claim.cpp committer.cpp dispatcher.cpp exchanger.cpp
    insert_one.cpp jobs.cpp prefetch.cpp
    reporter.cpp run.cpp store.cpp stored_cron.cpp text.cpp worklist.cpp writes.cpp)
  target_link_libraries(crewpool_durable PUBLIC crewpool::cron)
  crewpool_export(crewpool_durable durable)
  crewpool_pkg_config(crewpool_durable REQUIRES crewpool-cron)
endif()

if(SQLite3_FOUND)
  add_durable_library(sqlite
    sqlite/claim_jobs.cpp sqlite/database.cpp sqlite/schema.cpp sqlite/sqlite.cpp sqlite/statements.cpp)
  target_link_libraries(crewpool_sqlite PUBLIC crewpool::durable SQLite3::SQLite3)
  crewpool_export(crewpool_sqlite sqlite NEEDS SQLite3)
  crewpool_pkg_config(crewpool_sqlite REQUIRES "crewpool-durable sqlite3")
else()
  message(STATUS "crewpool: SQLite was not found, so crewpool::sqlite is left out")
endif()

if(PostgreSQL_FOUND)
  add_durable_library(postgres
    postgres/address.cpp postgres/channel.cpp postgres/connection.cpp postgres/inserter.cpp
    postgres/postgres.cpp postgres/schema.cpp postgres/server.cpp postgres/wire.cpp)
  target_link_libraries(crewpool_postgres PUBLIC crewpool::durable PostgreSQL::PostgreSQL)
  crewpool_export(crewpool_postgres postgres NEEDS PostgreSQL)
  crewpool_pkg_config(crewpool_postgres REQUIRES "crewpool-durable libpq")
else()
  message(STATUS "crewpool: libpq was not found, so crewpool::postgres is left out")
endif()

if(NOT TARGET crewpool_durable)
  return()
endif()
find_package(CLI11 2 CONFIG QUIET)
find_package(nlohmann_json 3.9 CONFIG QUIET)
if(NOT CLI11_FOUND OR NOT nlohmann_json_FOUND)
  message(STATUS "crewpool: CLI11 or nlohmann_json was not found, so crewpool-jobs is left out")
  return()
endif()

add_executable(crewpool-jobs cli/commands.cpp cli/main.cpp cli/report.cpp cli/values.cpp)
target_include_directories(crewpool-jobs PRIVATE ..)
target_link_libraries(crewpool-jobs PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_options(crewpool-jobs PRIVATE -O0)  # it waits on a database, and CLI11 is slow to optimise
foreach(back_end sqlite postgres)
  if(TARGET crewpool::${back_end})
    string(TOUPPER WITH_${back_end} macro)
    target_link_libraries(crewpool-jobs PRIVATE crewpool::${back_end})
    target_compile_definitions(crewpool-jobs PRIVATE ${macro})
  endif()
endforeach()
set_target_properties(crewpool-jobs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(CREWPOOL_INSTALL)
  if(BUILD_SHARED_LIBS)
    file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_property(TARGET crewpool-jobs APPEND PROPERTY INSTALL_RPATH $ORIGIN/${to_libraries})
  endif()
  install(TARGETS crewpool-jobs)
elseif(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(crewpool-jobs PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
