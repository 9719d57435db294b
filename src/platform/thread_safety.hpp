#pragma once

// Annotations for clang's -Wthread-safety, which `make lint` turns on. The analysis follows
// ScopedLock, PoolLock and Unlocked<Mutex>, but not the standard library's guards. It does not look
// into a lambda from its caller, so one that needs a lock starts with Mutex::assert_held().

#ifdef __clang__
#define CREWPOOL_THREAD_SAFETY(attribute) __attribute__((attribute))
#else
#define CREWPOOL_THREAD_SAFETY(attribute)
#endif

#define CREWPOOL_CAPABILITY CREWPOOL_THREAD_SAFETY(capability("mutex"))
#define CREWPOOL_SCOPED_CAPABILITY CREWPOOL_THREAD_SAFETY(scoped_lockable)
#define CREWPOOL_GUARDED_BY(mutex) CREWPOOL_THREAD_SAFETY(guarded_by(mutex))
#define CREWPOOL_REQUIRES(...) CREWPOOL_THREAD_SAFETY(requires_capability(__VA_ARGS__))
#define CREWPOOL_EXCLUDES(...) CREWPOOL_THREAD_SAFETY(locks_excluded(__VA_ARGS__))
#define CREWPOOL_ACQUIRE(...) CREWPOOL_THREAD_SAFETY(acquire_capability(__VA_ARGS__))
#define CREWPOOL_RELEASE(...) CREWPOOL_THREAD_SAFETY(release_capability(__VA_ARGS__))
#define CREWPOOL_ASSERT_CAPABILITY(...) CREWPOOL_THREAD_SAFETY(assert_capability(__VA_ARGS__))
#define CREWPOOL_NO_THREAD_SAFETY_ANALYSIS CREWPOOL_THREAD_SAFETY(no_thread_safety_analysis)
