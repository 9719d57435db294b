#pragma once

// A task's way in: it is checked, wrapped, admitted and delivered. This class joins those steps,
// applies the policy for a task that is refused, and counts those. Thread-safe, and called without
// the pool's lock. What has no comment is as on Pool.

#include <crewpool/pool/options.hpp>

#include <cstdint>
#include <string>
#include <string_view>

#include "pool/admission.hpp"
#include "pool/delivery.hpp"
#include "pool/lifecycle.hpp"
#include "pool/pool.hpp"
#include "pool/task_runner.hpp"
#include "pool/task_wrapper.hpp"

namespace crewpool::detail {

class Submission {
 public:
  Submission(Pool& pool, PoolMutex& mutex, const PoolOptions& options, WorkQueue& queue,
             WorkerSet& workers, Admission& admission, Lifecycle& lifecycle, TaskWrapper& wrapper,
             const TaskRunner& runner);

  // `queue` is its own, which the caller can find without a load.
  void post(Task& task, const TaskOptions& how, ThreadPool& owner, WorkQueue& queue);
  bool offer(LazyTask build, Duration timeout, const TaskOptions& how);
  bool would_admit();
  bool wrap_unless_shut_down(Task& task) noexcept;
  void wrap_step(Job& step);
  bool resume_work(Task& task) noexcept;
  Pool::Verdict offer_accepted(LazyTask build, Pool::Batch& batch,
                               const ShutdownGroup* from) noexcept;
  void end_batch(Pool::Batch& batch) noexcept;

  bool is_plain() const noexcept { return is_plain_; }  // neither a decorator nor metrics
  bool blocks_when_full() const noexcept {
    return options_.when_full == WhenFull::block && !options_.on_rejected;
  }
  std::uint64_t rejected() const noexcept { return rejected_.load(relaxed); }
  std::uint64_t ran_on_caller() const noexcept { return ran_on_caller_.load(relaxed); }

 private:
  void check(const TaskOptions& how) const;
  void post_with_options(Task& task, const TaskOptions& how, ThreadPool& owner);
  void post_without_lease(Task& task, const TaskOptions& how, ThreadPool& owner);
  AdmissionRequest request_until(Instant deadline) const noexcept;
  template <class Wrap>
  bool while_decorator_lasts(const AdmissionRequest& request, Wrap wrap);

  void refuse(Task& task, Pool::Verdict verdict, const TaskOptions& how, ThreadPool& owner);
  bool displace_oldest(Task& task, const TaskOptions& how);
  void discard(Task& task, std::string_view why);
  std::string reason_for(Pool::Verdict verdict);

  Pool& pool_;
  PoolMutex& mutex_;
  const PoolOptions& options_;
  WorkQueue& queue_;
  const WorkerSet& workers_;
  Admission& admission_;
  Lifecycle& lifecycle_;
  TaskWrapper& wrapper_;
  const TaskRunner& runner_;
  Delivery delivery_;
  const bool is_plain_;

  // Both are relaxed: they guard no data.
  alignas(false_sharing_range) Atomic<std::uint64_t> rejected_{0};
  Atomic<std::uint64_t> ran_on_caller_{0};
};

}  // namespace crewpool::detail
