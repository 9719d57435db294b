# Needs a JDK, so it is left to `make differential`.
add_executable(differential_player EXCLUDE_FROM_ALL player.cpp)
target_link_libraries(differential_player PRIVATE crewpool::crewpool)
