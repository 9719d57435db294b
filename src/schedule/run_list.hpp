#pragma once

#include <crewpool/schedule/detail/timer.hpp>

#include <cstddef>
#include <utility>

#include "platform/mutex.hpp"

namespace crewpool::detail {

// The timers that are dispatched or running. It has a lock of its own, taken after the timetable's,
// so that a worker which ends a job does not queue behind the timekeeper. Thread-safe.
class alignas(false_sharing_range) RunList {
 public:
  // Pairs with the release in resize(), so that whoever finds none sees what the runs did.
  std::size_t size() const noexcept { return size_.load(acquire); }

  void add(Link& timers, std::size_t count) noexcept {
    const MutexLock lock(mutex_);
    timers_.splice_back(timers);
    resize(size() + count);
  }

  void add(Timer& timer) noexcept {
    Link alone;
    alone.push_back(timer.link);
    add(alone, 1);
  }

  // True if it was the last.
  bool remove(Timer& timer, const JobCounts& run = {}) noexcept {
    const MutexLock lock(mutex_);
    totals_ = {totals_.runs + run.runs, totals_.failures + run.failures,
               totals_.misses + run.misses};
    CREWPOOL_ASSERT(size() > 0 && !timer.link.alone());
    timer.link.unlink();
    resize(size() - 1);
    return timers_.alone();
  }

  // Moves the timers that `picks` chooses to the end of `out`.
  template <class Picks>
  void extract(Link& out, Picks picks) noexcept {
    const MutexLock lock(mutex_);
    for (Link* link = timers_.next(); link != &timers_;) {
      Timer& timer = Timer::of(std::exchange(link, link->next()));
      if (!picks(timer)) continue;
      timer.link.unlink();
      out.push_back(timer.link);
      resize(size() - 1);
    }
  }

  void count_failure() noexcept {
    const MutexLock lock(mutex_);
    ++totals_.failures;
  }

  JobCounts totals() noexcept {
    const MutexLock lock(mutex_);
    return totals_;
  }

 private:
  // Pairs with the acquire in size().
  void resize(std::size_t size) noexcept CREWPOOL_REQUIRES(mutex_) { size_.store(size, release); }

  Mutex mutex_;
  Link timers_ CREWPOOL_GUARDED_BY(mutex_);
  Atomic<std::size_t> size_{0};
  JobCounts totals_ CREWPOOL_GUARDED_BY(mutex_){};
};

}  // namespace crewpool::detail
