// One thread works through the queue while another stands by, and steps in if no task has started
// for a while. So a burst of short tasks takes two threads, and each task that blocks one more.

#include "platform/spare_threads.hpp"

#include <chrono>
#include <memory>
#include <utility>

#include "platform/thresholds.hpp"
#include "platform/wait_list.hpp"

namespace crewpool::detail {
namespace {

class SpareThreads {
 public:
  void post(SpareWork& adopted) {
    const MutexLock lock(mutex_);
    queue_.push_back(adopted);
    if (have_one_stand_by() || running_ + standing_by_ > 0) return;
    while (!queue_.alone()) run_first();
  }

 private:
  // False if that needs a thread which cannot be started. May release the lock meanwhile.
  bool have_one_stand_by() noexcept CREWPOOL_REQUIRES(mutex_) {
    if (standing_by_ > 0) {
      idle_.wake_newest();
      return true;
    }
    ++standing_by_;
    try {
      const Unlocked unlocked(mutex_);
      os::with_signals_blocked([this] { os::start_thread([this] { work(); }, 0); });
      return true;
    } catch (const std::exception&) {
      --standing_by_;
      return false;
    }
  }

  void work() {
    os::name_this_thread("crewpool-spare", 0);
    const MutexLock lock(mutex_);
    while (await_turn()) {
      --standing_by_;
      while (!queue_.alone()) run_first();
      ++standing_by_;
    }
    --standing_by_;
  }

  // False if the thread has idled for long enough to leave.
  bool await_turn() CREWPOOL_REQUIRES(mutex_) {
    constexpr std::chrono::microseconds patience{200};
    for (;;) {
      if (queue_.alone()) {
        idle_.wait(mutex_, now() + spare_thread_keep_alive);
        if (queue_.alone()) return false;
      }
      const std::uint64_t started_before = started_;
      if (running_ > 0) watching_.wait(mutex_, now() + patience);
      if (started_ == started_before) return true;
    }
  }

  void run_first() noexcept CREWPOOL_REQUIRES(mutex_) {
    std::unique_ptr<SpareWork> first(static_cast<SpareWork*>(queue_.next()));
    first->unlink();
    ++started_;
    ++running_;
    if (!queue_.alone()) have_one_stand_by();
    {
      const Unlocked unlocked(mutex_);
      std::exchange(first, nullptr)->run();
    }
    --running_;
  }

  Mutex mutex_;
  Link queue_ CREWPOOL_GUARDED_BY(mutex_);
  std::uint64_t started_ CREWPOOL_GUARDED_BY(mutex_) = 0;
  std::size_t running_ CREWPOOL_GUARDED_BY(mutex_) = 0;
  std::size_t standing_by_ CREWPOOL_GUARDED_BY(mutex_) = 0;  // threads that run no task
  WaitList idle_ CREWPOOL_GUARDED_BY(mutex_){mutex_};
  WaitList watching_ CREWPOOL_GUARDED_BY(mutex_){mutex_};  // nobody wakes these
};

// Never destroyed, since its threads are not joined.
constinit SpareThreads spare_threads;  // NOLINT(bugprone-throwing-static-initialization): constinit
static_assert(std::is_trivially_destructible_v<SpareThreads>);

[[gnu::constructor(101)]] void forget_spare_threads_across_forks() {
  os::around_forks({.in_child = [] { std::construct_at(&spare_threads); }});
}

}  // namespace

void post_to_spare_threads(std::unique_ptr<SpareWork> work) noexcept {
  spare_threads.post(*work.release());
}

}  // namespace crewpool::detail
