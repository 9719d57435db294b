find_package(Threads REQUIRED)

add_library(crewpool
  platform/cpu_count.cpp)
target_compile_features(crewpool PUBLIC cxx_std_20)
target_include_directories(crewpool
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE .)
target_link_libraries(crewpool PUBLIC Threads::Threads)
crewpool_export(crewpool crewpool)

add_subdirectory(cron)
