// The internal locks, and the wait list. No sleep here has a timeout, so a lost wake-up shows as a
// deadlock, and a missing ordering as a race on the plain counter.

#include <list>

#include "platform/spin_lock.hpp"
#include "platform/wait_list.hpp"
#include "scenarios/support.hpp"

namespace scenarios {
namespace {

using detail::Mutex;
using detail::MutexLock;
using detail::WaitList;

void on_threads(int count, const std::function<void()>& body) {
  std::list<Thread> threads;
  for (int i = 0; i < count; ++i) threads.emplace_back(body);
}

template <class Lock>
void check_admits_one_thread_at_a_time_and_each_in_the_end() {
  Lock lock;
  int entries = 0;
  on_threads(3, [&] {
    for (int round = 0; round < 2; ++round) {
      const detail::ScopedLock held(lock);
      const int before = entries;
      if (model::choose(2) == 0) dawdle();  // so that the others give up spinning
      entries = before + 1;
    }
  });
  CHECK(entries == 6);
}

SCENARIO(a_mutex_admits_one_thread_at_a_time_and_each_in_the_end) {
  check_admits_one_thread_at_a_time_and_each_in_the_end<Mutex>();
}

SCENARIO(a_spin_lock_admits_one_thread_at_a_time_and_each_in_the_end) {
  check_admits_one_thread_at_a_time_and_each_in_the_end<detail::SpinLock>();
}

SCENARIO(a_mutex_may_be_destroyed_by_its_next_holder) {
  struct Shared {
    Mutex mutex;
    int owners = 2;
  };
  auto* shared = new Shared;
  const auto leave = [shared] {
    shared->mutex.lock();
    dawdle();
    const bool is_last = --shared->owners == 0;
    shared->mutex.unlock();
    if (is_last) delete shared;
  };
  at_once(leave, leave);
}

// The waiters wake each other, so one that times out must pass its wake-up on.
SCENARIO(waking_all_reaches_each_waiter_though_some_time_out) {
  Mutex mutex;
  WaitList waiters(mutex);
  bool is_open = false;
  const Thread opener([&] {
    dawdle();
    const MutexLock lock(mutex);
    is_open = true;
    waiters.wake_all();
  });
  on_threads(4, [&] {
    const MutexLock lock(mutex);
    const detail::Instant deadline = model::choose(3) == 0 ? detail::now() + 200us : detail::never;
    CHECK(waiters.wait_until(mutex, deadline, [&] { return is_open; }) ||
          deadline != detail::never);
  });
}

}  // namespace
}  // namespace scenarios
