#pragma once

// <pthread.h> where it is the system's own, and so knows of fork() and of every thread.

#if __has_include(<pthread.h>) && !defined(_WIN32)
#include <pthread.h>
#define CREWPOOL_POSIX
#endif
