# Reads the version from its header. Giving it to project() would also give it to a parent project
# that has none.
set(header ${PROJECT_SOURCE_DIR}/include/crewpool/version.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
file(READ ${header} text)
foreach(part MAJOR MINOR PATCH)
  string(REGEX MATCH "#define CREWPOOL_VERSION_${part} ([0-9]+)" line "${text}")
  set(PROJECT_VERSION_${part} ${CMAKE_MATCH_1})
endforeach()
set(PROJECT_VERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH})
