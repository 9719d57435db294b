# clang 22, with libc++, whose time zones are experimental.
set(CMAKE_C_COMPILER clang-22)
set(CMAKE_CXX_COMPILER clang++-22)
set(CMAKE_CXX_FLAGS_INIT "-stdlib=libc++ -fexperimental-library")
# Statically: Debian 12 pairs these headers with the shared library of libc++ 19, which lacks symbols.
set(CMAKE_EXE_LINKER_FLAGS_INIT -nostdlib++)
set(CMAKE_CXX_STANDARD_LIBRARIES_INIT "-l:libc++experimental.a -l:libc++.a")
