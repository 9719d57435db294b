// Running one task: its context, the hooks around it, and its errors.

#include <crewpool/task/errors.hpp>

#include "future/coroutine_start.hpp"
#include "platform/unwind.hpp"
#include "pool/pool.hpp"

namespace crewpool::detail {

// Returns what `body` threw. To terminate at the throw site, no handler may be on the stack.
// Where a user's frames lie below, the way in is noexcept, so that none of them catches it instead.
template <class Body>
std::exception_ptr Pool::attempt(Body&& body) {
  const auto unless_cancelled = [&] {
    try {
      body();
    } catch (const UnaskedCancellation&) {
      if (!stopped()) throw;
    } catch (const Cancelled&) {
      // Not an error.
    }
  };
  if (options_.terminate_on_error) [[unlikely]] {
    call_without_handlers(unless_cancelled);
    return nullptr;
  }
  try {
    unless_cancelled();
    return nullptr;
  } catch (...) {
    return caught();
  }
}

void Pool::run_entry(Worker& self, Task& entry) {
  if (dequeue(entry)) [[likely]] {
    return run(self, entry);
  }
  skip_tombstone(self, entry);
}

// An empty first task was forfeited, and is no token of a custom queue.
void Pool::run_first(Worker& self, Task& first) {
  first ? run_entry(self, first) : skip_tombstone(self, first);
}

// A tombstone has been standing in for a free worker. Swap the two, and the backlog stays exact.
[[gnu::noinline]] void Pool::skip_tombstone(Worker& self, Task& entry) noexcept {
  Ticket::take(entry);
  self.interlude.was_held_up = true;
  const Lock lock(*this);
  --tombstones_;
  queue_.set_idle(self.reader, true);
}

void Pool::run(Worker& self, Task& task) {
  const bool threw = attends_runs_ ? run_attended(self, task) : run_bare(task);
  self.completed.add();
  if (threw || self.ending.load(relaxed) == Host::Ending::failed) self.failed.add();
}

// Returns whether it threw. Its captures and its context are gone by then.
bool Pool::run_bare(Task& task) {
  const ContextSwap context(std::move(TaskAccess::context(task)));
  const std::exception_ptr error = attempt([&] { TaskAccess::invoke(task); });
  if (error) report_from_task(error);
  TaskAccess::destroy_body(task);
  confirm_start();
  return error != nullptr;
}

[[gnu::noinline]] bool Pool::run_attended(Worker& self, Task& task) {
  return monitor_ ? run_observed(self, task) : run_with_hooks(task);
}

[[gnu::noinline]] bool Pool::run_with_hooks(Task& task) {
  if (!TaskAccess::commit(task)) return run_bare(task);  // nothing for the hooks to surround
  if (JobRef* job = job_of(task)) {
    if (Task envelope = job->unwrap()) task = std::move(envelope);  // the hooks need its context
  }
  const ContextSwap context(std::move(TaskAccess::context(task)));
  std::exception_ptr error = options_.before_task ? attempt(options_.before_task) : nullptr;
  std::exception_ptr hook_error;
  const bool runs = !error;
  if (runs) {
    error = attempt([&] { TaskAccess::invoke(task); });
    if (options_.after_task) hook_error = attempt([&] { options_.after_task(error); });
  }
  if (error) runs ? report_from_task(error) : errors_->report(error);
  if (hook_error && hook_error != error) errors_->report(hook_error);
  TaskAccess::destroy_body(task);
  confirm_start();
  return error != nullptr;
}

void Pool::run_on_caller(Task& task) noexcept {
  ran_on_caller_.fetch_add(1, relaxed);
  Host caller{stop_.get_token(), errors_};
  const Override as_host(this_thread.host, &caller);
  const Override as_executor(this_thread.executor, &executor_);
  const TaskScope not_the_callers(nullptr);
  run_bare(task);
}

void Pool::run_out_of_turn(Task job) noexcept {
  const auto outlives_the_job = another_ref(*this);
  Remains remains;
  Lock lock(*this);
  ++tombstones_;
  bury(lock, remains);
  run_while_waiting(job);
}

void Pool::run_while_waiting(Task& job) noexcept {
  Worker& self = *this_worker;
  const Override as_host(this_thread.host, &self);
  const Override as_executor(this_thread.executor, &executor_);
  const Override nested(self.has_task_waiting, true);
  const TaskScope not_the_waiters(nullptr);
  run(self, job);
  self.ending.store(Host::Ending::none, relaxed);  // the task that waited goes on
}

bool Pool::would_run_a_child_next() const noexcept {
  return this_thread.pool == this && !this_worker->has_task_waiting && !attends_submissions_ &&
         !attends_runs_ && state() == RunState::running && queue_.head_is_open() &&
         !queue_.has_entries();
}

void Pool::run_within_task(Task& task) noexcept {
  if (WorkerMonitor* monitor = monitor_of_this_thread()) monitor->part_began();
  run_in_place(task);
}

void Pool::run_in_place(Task& task) noexcept {
  run_bare(task);
  if (Host* host = this_thread.host) host->ending.store(Host::Ending::none, relaxed);  // it goes on
}

// What a task throws after it was asked to stop is part of stopping.
void Pool::report_from_task(const std::exception_ptr& error) noexcept {
  const Host* host = this_thread.host;
  if (host == nullptr || !host->stop.stop_requested()) errors_->report(error);
}

void Pool::call_hook(const std::function<void()>& hook) {
  if (!hook) return;
  const ContextSwap none(Context{});
  if (const std::exception_ptr error = attempt(hook)) errors_->report(error);
  confirm_start();
}

}  // namespace crewpool::detail
