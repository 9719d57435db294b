# Refuses an old compiler in one line, before it prints pages of errors.

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CROSSCOMPILING)
  set(oldest_compiler 15)  # cross compilers come out later
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(oldest_compiler 16)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set(oldest_compiler 22)
else()
  return()
endif()

if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS oldest_compiler)
  message(FATAL_ERROR "crewpool needs GCC 16 or clang 22, "
                      "not ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}.")
endif()

# Clang takes the system's libstdc++, however old.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  try_compile(library_is_recent SOURCE_FROM_CONTENT library.cpp [[
    #include <version>
    #if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE < 16
    #error
    #endif
    int main() {}]] NO_CACHE)
  if(NOT library_is_recent)
    message(FATAL_ERROR "crewpool needs GCC 16's libstdc++: give clang its --gcc-install-dir.")
  endif()
endif()
