// The operating system, as the code under test sees it. The linker sends each call of `name` to
// `__wrap_name`, for every such function in this file, so the shipped Linux back end runs as it is.

#include <cxxabi.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <ctime>

#include "checker/atomics.hpp"
#include "checker/memory.hpp"
#include "checker/report.hpp"
#include "checker/threads.hpp"

#define CALLER __builtin_return_address(0)

namespace {

namespace memory = model::memory;
using model::Nanoseconds;

constexpr Nanoseconds second = 1'000'000'000;
const model::Place system_library("libc", 0);
void (*key_destructor)(void*) = nullptr;

Nanoseconds nanoseconds(const timespec& time) { return time.tv_sec * second + time.tv_nsec; }

// When each timerfd is set for. No execution has this many, so they are handed out in rotation.
std::array<Nanoseconds, 16> alarms;
std::size_t alarms_made = 0;

void lock(void* word) {
  while (model::modify({word, 4}, model::Operation::exchange, 1, std::memory_order_acquire,
                       system_library) != 0) {
    model::wait_on({word, 4}, 1, model::forever);
  }
}

void unlock(void* word) {
  model::store({word, 4}, 0, std::memory_order_release, system_library);
  model::wake_sleepers(word, true);
}

void record_copy(void* to, const void* from, std::size_t size, const void* code) {
  memory::access(from, size, memory::read, code);
  memory::access(to, size, memory::write, code);
}

}  // namespace

extern "C" {

// Threads. No handle is 0.

char __wrap___libc_single_threaded = 0;

int __wrap_pthread_create(pthread_t* handle, const void*, void* (*body)(void*), void* argument) {
  if (model::start_fails()) return EAGAIN;
  *handle = model::start_thread(body, argument) + 1;
  return 0;
}
int __wrap_pthread_join(pthread_t handle, void**) {
  model::join_thread(static_cast<unsigned>(handle - 1));
  return 0;
}
int __wrap_pthread_detach(pthread_t) { return 0; }
pthread_t __wrap_pthread_self() { return model::current_thread() + 1; }
int __wrap_pthread_sigmask(int, const void*, void*) { return 0; }
int __wrap_pthread_atfork(void (*)(), void (*)(), void (*)()) { return 0; }
int __wrap_prctl(int) { return 0; }
int __wrap_sched_getscheduler(pid_t) { return SCHED_OTHER; }
int __wrap_getpriority(int, unsigned) { return 0; }
int __wrap_pthread_getattr_np(pthread_t, void*) { return ENOSYS; }

int __wrap_sched_getaffinity(pid_t, std::size_t size, cpu_set_t* mask) {
  for (unsigned cpu = 0; cpu < model::cpu_count(); ++cpu) CPU_SET_S(cpu, size, mask);
  return 0;
}

// Its argument is a module's number, then an offset in that module's thread-locals.
void* __wrap___tls_get_addr(const std::size_t* index) { return model::thread_locals() + index[1]; }
int __wrap___cxa_thread_atexit(void (*destroy)(void*), void* object, void*) {
  model::at_thread_exit(destroy, object);
  return 0;
}

// There is one key. Its destructor takes its turn among the thread-locals', so that those can stand
// in for the destructors of later keys.
int __wrap_pthread_key_create(pthread_key_t*, void (*destroy)(void*)) {
  key_destructor = destroy;
  return 0;
}
int __wrap_pthread_key_delete(pthread_key_t) { return 0; }
void* __wrap_pthread_getspecific(pthread_key_t) { return nullptr; }  // each value has its own turn
int __wrap_pthread_setspecific(pthread_key_t, void* value) {
  model::at_thread_exit(key_destructor, value);
  return 0;
}

// Sleep and time. The wall clock keeps step with the steady one.

long __wrap_syscall(long number, const void* word, int operation, std::uint32_t value,
                    const timespec* deadline) {
  if (number == SYS_membarrier) {
    const auto command = static_cast<int>(reinterpret_cast<std::intptr_t>(word));
    return command != MEMBARRIER_CMD_PRIVATE_EXPEDITED || model::fence_all_threads() ? 0 : -1;
  }
  if (number != SYS_futex) model::fail("the checker does not know this system call");
  if ((operation & FUTEX_CMD_MASK) == FUTEX_WAKE) {
    model::step(__LINE__);
    model::wake_sleepers(word, value > 1);
    return 0;
  }
  if (model::wait_on({word, 4}, value, deadline ? nanoseconds(*deadline) : model::forever))
    return 0;
  errno = ETIMEDOUT;
  return -1;
}

// std::atomic::wait and the semaphores make their futex calls inside libstdc++.so, out of the
// linker's reach. A result that holds no value makes the caller load the word again.
std::__detail::__wait_result_type __wrap__ZNSt8__detail11__wait_implEPKvRNS_16__wait_args_baseE(
    const void* word, const std::__detail::__wait_args_base& wait) {
  if (wait._M_obj_size != 4) model::fail("the checker can wait only on a word of four bytes");
  model::wait_on({word, 4}, wait._M_old, model::forever);
  return {};
}
void __wrap__ZNSt8__detail13__notify_implEPKvbRKNS_16__wait_args_baseE(const void* word, bool all) {
  model::step(__LINE__);
  model::wake_sleepers(word, all);
}

int __wrap_timerfd_create() {
  if (model::choose(4) == 0) return -1;
  return static_cast<int>(alarms_made++ % alarms.size());
}

int __wrap_timerfd_settime(unsigned alarm, int, const itimerspec* setting) {
  const Nanoseconds time = nanoseconds(setting->it_value);
  alarms.at(alarm) = time == 0 ? model::forever : time;
  model::wake_sleepers(&alarms.at(alarm), true);  // for it to sleep anew, within read()
  return 0;
}

long __wrap_read(unsigned alarm) {
  model::step(__LINE__);
  while (model::sleep_on(&alarms.at(alarm), alarms.at(alarm))) continue;
  return sizeof(std::uint64_t);
}

int __wrap_close() { return 0; }

int __wrap_sched_yield() {
  model::yield();
  return 0;
}
int __wrap_nanosleep(const timespec* span, timespec*) {
  model::sleep_on(span, model::read_clock() + nanoseconds(*span));
  return 0;
}

int __wrap_clock_gettime(clockid_t clock, timespec* time) {
  const Nanoseconds tick = clock == CLOCK_MONOTONIC_COARSE ? 4'000'000 : 1;
  const Nanoseconds now = model::read_clock() / tick * tick;
  *time = {now / second, now % second};
  return 0;
}
Nanoseconds __wrap__ZNSt6chrono3_V212steady_clock3nowEv() { return model::read_clock(); }
Nanoseconds __wrap__ZNSt6chrono3_V212system_clock3nowEv() { return model::read_clock(); }

int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
  lock(mutex);
  return 0;
}
int __wrap_pthread_mutex_unlock(pthread_mutex_t* mutex) {
  unlock(mutex);
  return 0;
}

// A static's guard: a byte that says it is initialised, and room for a lock. None is destroyed.

int __wrap___cxa_guard_acquire(char* guard) {
  lock(guard + 4);
  if (*guard == 0) {
    memory::count_static_initialisers(1);
    return 1;
  }
  unlock(guard + 4);
  return 0;
}
void __wrap___cxa_guard_release(char* guard) {
  memory::count_static_initialisers(-1);
  model::store({guard, 1}, 1, std::memory_order_release, system_library);
  unlock(guard + 4);
}
int __wrap___cxa_atexit(void (*)(void*), void*, void*) { return 0; }

// Memory.

void* __wrap_mmap(void*, std::size_t size) {
  return std::memset(memory::allocate(size, 4096, CALLER), 0, size);
}
int __wrap_munmap(void* pages, std::size_t) {
  memory::deallocate(pages, CALLER);
  return 0;
}
int __wrap_posix_memalign(void** block, std::size_t alignment, std::size_t size) {
  *block = memory::allocate(size, alignment, CALLER);
  return 0;
}
void __wrap_free(void* block) { memory::deallocate(block, CALLER); }
void* __wrap___cxa_allocate_exception(std::size_t size) {
  void* exception = abi::__cxa_allocate_exception(size);
  memory::forget(exception, size);
  return exception;
}

void* __wrap_memcpy(void* to, const void* from, std::size_t size) {
  record_copy(to, from, size, CALLER);
  return std::memcpy(to, from, size);
}
void* __wrap_memmove(void* to, const void* from, std::size_t size) {
  record_copy(to, from, size, CALLER);
  return std::memmove(to, from, size);
}
void* __wrap_memset(void* to, int byte, std::size_t size) {
  memory::access(to, size, memory::write, CALLER);
  return std::memset(to, byte, size);
}

}  // extern "C"
