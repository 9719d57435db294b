# Debian's clang 19, with libc++, which counts std::stop_token as experimental in that version.
include(${CMAKE_CURRENT_LIST_DIR}/clang.cmake)
set(CMAKE_CXX_FLAGS_INIT "-stdlib=libc++ -fexperimental-library")
