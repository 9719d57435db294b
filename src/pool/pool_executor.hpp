#pragma once

#include <crewpool/future/detail/executor_hooks.hpp>
#include <crewpool/pool/thread_pool.hpp>

namespace crewpool::detail {

// A pool, as the steps that go to it see it. It lies inside the pool, and shares its references.
class PoolExecutor final : public ExecutorHooks {
 public:
  PoolExecutor(Pool& pool, ThreadPool& owner) noexcept : pool_(pool), owner_(&owner) {}

  void retain() noexcept override;
  void unref() noexcept override;
  const void* identity() const noexcept override;

  void submit(Task job, const TaskOptions& options) override;
  bool try_submit(LazyTask job, const TaskOptions& options) override;

  void decorate(Job& step) override;
  bool takes_new_steps() noexcept override;
  bool resume(Task& step) noexcept override;
  std::exception_ptr rejection() noexcept override;
  bool has_ended() const noexcept override;
  bool stop_requested() const noexcept override;
  PendingSet* pending() noexcept override;
  std::shared_ptr<const ErrorSink> errors() const noexcept override;

  bool help(Job& job) override;
  bool is_advancing() const noexcept override;
  bool run_next(Job& step) noexcept override;
  bool is_pool() const noexcept override { return true; }
  bool would_run_a_step_next(const void* executor) const noexcept override;

 private:
  void add_references(std::int64_t count) noexcept;

  Pool& pool_;
  ThreadPool* const owner_;  // dangles once the pool is disowned
};

}  // namespace crewpool::detail
