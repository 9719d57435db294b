foreach(component httplib prometheus sqlite)
  if(NOT TARGET crewpool::${component})
    message(FATAL_ERROR "The service needs crewpool::${component}; see examples/service/README.md")
  endif()
endforeach()
find_package(spdlog REQUIRED)
find_package(tomlplusplus REQUIRED)

add_executable(crewpool_service
  arguments.cpp
  config.cpp
  config_watcher.cpp
  listener.cpp
  log.cpp
  main.cpp
  nesting.cpp
  routes.cpp)
target_link_libraries(crewpool_service PRIVATE
  crewpool::cron crewpool::httplib crewpool::prometheus crewpool::sqlite
  spdlog::spdlog tomlplusplus::tomlplusplus)
target_compile_definitions(crewpool_service PRIVATE
  DEFAULT_CONFIG="${CMAKE_CURRENT_SOURCE_DIR}/service.toml")
if(CppHttplibPc_VERSION MATCHES "^0\\.11\\.")  # Debian 12's
  target_sources(crewpool_service PRIVATE limited_server.cpp limited_stream.cpp)
  target_compile_definitions(crewpool_service PRIVATE HTTPLIB_0_11)
endif()
