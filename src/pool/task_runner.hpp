#pragma once

// Runs one task: in its context, between the hooks, with its errors reported. It knows nothing of
// the queue, and takes no lock of the pool. Thread-safe.

#include <crewpool/future/detail/job.hpp>
#include <crewpool/pool/options.hpp>

#include <exception>
#include <functional>
#include <memory>

#include "pool/run_status.hpp"
#include "pool/thread_starter.hpp"
#include "pool/worker.hpp"

namespace crewpool::detail {

class TaskRunner {
 public:
  // `executor` is the one that tasks are told they run on.
  TaskRunner(const PoolOptions& options, std::shared_ptr<const ErrorSink> errors,
             const RunStatus& status, const ThreadStarter& starter,
             ExecutorHooks* executor) noexcept;

  bool has_task_hooks() const noexcept { return has_task_hooks_; }
  bool is_plain() const noexcept { return is_plain_; }  // neither hooks nor metrics

  // On a worker, which counts it.
  void run(Worker& self, Task& task) const;
  // The same inside a task that waits for it.
  void run_while_waiting(Worker& self, Task& task) const noexcept;
  // On any thread, as a part of what that is running: uncounted, and without hooks.
  void run_in_place(Task& task) const noexcept;
  // Likewise, but as a task of its own.
  void run_on_caller(Task& task) const noexcept;
  // Returns whether it threw. Its captures and its context are gone by then.
  bool run_bare(Task& task) const;
  void call_hook(const std::function<void()>& hook) const;

 private:
  template <class Body>
  std::exception_ptr attempt(Body&& body) const;
  bool run_with_options(Worker& self, Task& task) const;
  bool run_with_hooks(Task& task) const;
  void report_from_task(const std::exception_ptr& error) const noexcept;
  template <class Run>
  void with_enough_stack(Task& task, Run run_it) const noexcept;
  bool continue_on_new_thread(const std::function<void()>& work) const noexcept;
  static void fail_for_lack_of_stack(JobRef& job) noexcept;

  const PoolOptions& options_;
  const std::shared_ptr<const ErrorSink> errors_;
  const RunStatus& status_;
  const ThreadStarter& starter_;
  ExecutorHooks* const executor_;
  const bool has_task_hooks_;
  const bool is_plain_;
  const bool terminates_on_error_;
};

}  // namespace crewpool::detail
