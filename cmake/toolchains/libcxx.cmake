# clang 22, with libc++, whose time zones are experimental.
set(CMAKE_C_COMPILER clang-22)
set(CMAKE_CXX_COMPILER clang++-22)
set(CMAKE_CXX_FLAGS_INIT "-stdlib=libc++ -fexperimental-library")
