#pragma once

// Threads, sleep and time, with every choice drawn from one seed.

#include <cstddef>
#include <cstdint>

namespace model {

using Nanoseconds = std::int64_t;
inline constexpr Nanoseconds forever = INT64_MAX;

// Makes `body` thread 0 of a new execution.
void begin_threads(std::uint64_t seed, void (*body)());
// Runs a thread. True for the last one to end.
bool run_thread(unsigned index);

unsigned current_thread();
unsigned threads_started();
unsigned start_thread(void* (*body)(void*), void* argument);
void join_thread(unsigned index);
// From now on, by the checker's choice, the system may have no thread to give.
void let_starts_fail();
bool start_fails();
void at_thread_exit(void (*destroy)(void*), void* object);
std::byte* thread_locals();

// Another thread may run here. Some values of `place` hold a thread up far more often than others.
void step(int place);
// Makes this one of those values in most executions.
void hold_often_at(int place);
void yield();
// From now on a thread that yields lets all others get on, as if each had a CPU of its own.
void assume_no_preemption();

// As membarrier: each other thread passes a full fence where it stands. False once refused.
bool fence_all_threads();
void refuse_fences();

// False if the deadline passed. Neither side orders any memory.
bool sleep_on(const void* key, Nanoseconds deadline);
void wake_sleepers(const void* key, bool all);
Nanoseconds read_clock();
void pass_time(Nanoseconds span);

// From 0 to `choices` - 1.
unsigned choose(unsigned choices);
// Fixed for the execution.
unsigned cpu_count();
bool load_may_be_stale();

}  // namespace model
