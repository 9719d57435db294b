// The caller and a few helpers take stretches from one shared cursor. Stretches shrink towards the
// end, so that uneven work still finishes together, and a helper that starts late just gets less.

#include <crewpool/compose/parallel_for.hpp>
#include <crewpool/compose/task_group.hpp>

#include <algorithm>
#include <string>

#include "pool/pool.hpp"
#include "task/require.hpp"

namespace crewpool::detail {
namespace {

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the cursor has a line of its own
class Loop {
 public:
  using Stretch = std::function<void(std::size_t, std::size_t)>;

  Loop(std::size_t count, std::size_t runners, const Stretch& stretch, const ErrorSink& errors)
      : count_(count), shares_(8 * runners), stretch_(stretch), errors_(errors) {}

  bool exhausted() const noexcept { return next_.load(relaxed) == count_; }

  void run() noexcept try {
    const std::size_t least = std::max<std::size_t>(count_ / (16 * shares_), 1);
    for (std::size_t begin = next_.load(relaxed); begin < count_;) {
      const std::size_t left = count_ - begin;
      const std::size_t end = begin + std::min(std::max(left / shares_, least), left);
      if (!next_.compare_exchange_weak(begin, end, relaxed)) continue;
      stretch_(begin, end);
      begin = next_.load(relaxed);
    }
  } catch (const Cancelled&) {
    stop();
  } catch (...) {
    if (!stop()) errors_.report(caught());
  }

  void rethrow_if_stopped() {
    if (error_) std::rethrow_exception(std::move(error_));
  }

 private:
  // True if the exception being handled is the first.
  bool stop() noexcept {
    next_.store(count_, relaxed);
    if (stopped_.exchange(true, relaxed)) return false;
    error_ = caught();
    return true;
  }

  const std::size_t count_;
  const std::size_t shares_;
  const Stretch& stretch_;
  const ErrorSink& errors_;
  // Relaxed: they only divide the work. Joining the helpers orders its effects, and error_.
  alignas(false_sharing_range) Atomic<std::size_t> next_{0};
  Atomic<bool> stopped_{false};
  std::exception_ptr error_;
};

// An elastic pool's further threads are for tasks that block, and a loop has no use for them.
std::size_t runners_for(Pool& pool) {
  const PoolLimits limits = pool.limits();
  return std::clamp(os::schedulable_cpus(), *limits.core_threads, *limits.max_threads);
}

}  // namespace

void for_stretches(ThreadPool& pool, std::size_t count, const Loop::Stretch& stretch) {
  Pool& machinery = *PoolAccess::pool(pool);
  // A task that was accepted may finish its loop, alone if need be.
  if (pool.state() != RunState::running && !machinery.is_own_thread()) {
    std::rethrow_exception(machinery.rejection("is shut down"));
  }
  const std::size_t runners = std::min(runners_for(machinery), count);
  Loop loop(count, runners, stretch, *machinery.errors());
  {
    TaskGroup helpers(pool);
    for (std::size_t i = 1; i < runners && !loop.exhausted(); ++i) {
      if (!helpers.try_spawn([&loop] { loop.run(); })) break;
    }
    loop.run();
    helpers.cancel();  // those that have not started would find nothing
  }
  loop.rethrow_if_stopped();
}

void throw_first_out_of_range(std::intmax_t first) {
  throw_invalid("first", std::to_string(first), "the type of last cannot hold that");
}

}  // namespace crewpool::detail
