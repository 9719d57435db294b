#include "pool/task_runner.hpp"

#include <crewpool/task/errors.hpp>

#include <algorithm>

#include "future/coroutine_start.hpp"
#include "future/job_of.hpp"
#include "future/trampoline.hpp"
#include "platform/unwind.hpp"
#include "pool/task_label.hpp"
#include "pool/wait_for_graph.hpp"
#include "task/make_error.hpp"

namespace crewpool::detail {

TaskRunner::TaskRunner(const PoolOptions& options, std::shared_ptr<const ErrorSink> errors,
                       const RunStatus& status, const ThreadStarter& starter,
                       ExecutorHooks* executor) noexcept
    : options_(options),
      errors_(std::move(errors)),
      status_(status),
      starter_(starter),
      executor_(executor),
      has_task_hooks_(options.before_task || options.after_task),
      is_plain_(!has_task_hooks_ && !options.metrics),
      terminates_on_error_(options.terminate_on_error) {}

// Returns what `body` threw. To terminate at the throw site, no handler may be on the stack.
// Where a user's frames lie below, the way in is noexcept, so that none of them catches it instead.
template <class Body>
std::exception_ptr TaskRunner::attempt(Body&& body) const {
  const auto unless_cancelled = [&] {
    try {
      body();
    } catch (const UnaskedCancellation&) {
      if (!status_.stop_requested()) throw;
    } catch (const Cancelled&) {
      // Not an error.
    }
  };
  if (terminates_on_error_) [[unlikely]] {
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

void TaskRunner::run(Worker& self, Task& task) const {
  const bool threw = is_plain_ ? run_bare(task) : run_with_options(self, task);
  self.completed.add();
  if (threw || self.ending.load(relaxed) == Runner::Ending::failed) self.failed.add();
}

bool TaskRunner::run_bare(Task& task) const {
  const ContextSwap context(std::move(TaskAccess::context(task)));
  const std::exception_ptr error = attempt([&] { TaskAccess::invoke(task); });
  if (error) [[unlikely]] {
    report_from_task(error);
  }
  TaskAccess::destroy_body(task);
  confirm_start();
  return error != nullptr;
}

[[gnu::noinline]] bool TaskRunner::run_with_options(Worker& self, Task& task) const {
  if (!self.monitor) return run_with_hooks(task);
  ObservedRun run;
  run.is_accepted = is_accepted(task);
  if (const TaskLabel* label = TaskLabel::of(task)) {
    run.name = label->name;
    run.queued_at = label->queued_at;
    TaskLabel::detach(task);
  }
  self.monitor->task_began(run, std::exchange(self.since_last_task, {.was_held_up = false}));
  const bool threw = has_task_hooks_ ? run_with_hooks(task) : run_bare(task);
  self.monitor->task_ended(threw || self.ending.load(relaxed) == Runner::Ending::failed);
  return threw;
}

[[gnu::noinline]] bool TaskRunner::run_with_hooks(Task& task) const {
  if (!TaskAccess::commit(task)) return run_bare(task);  // nothing for the hooks to surround
  if (JobRef* job = job_of(task)) {
    if (Task wrapper = job->unwrap()) task = std::move(wrapper);  // the hooks need its context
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

// What a task throws after it was asked to stop is part of stopping.
void TaskRunner::report_from_task(const std::exception_ptr& error) const noexcept {
  const Runner* runner = this_thread.runner;
  if (runner == nullptr || !runner->stop.stop_requested()) errors_->report(error);
}

void TaskRunner::call_hook(const std::function<void()>& hook) const {
  if (!hook) return;
  const ContextSwap none(Context{});
  if (const std::exception_ptr error = attempt(hook)) errors_->report(error);
  confirm_start();
}

// ---- One task inside another ----

// A thread that the program sets up itself cannot be replaced, since its tasks may rely on that.
// Then a task fails, unless it has no future to say so.
template <class Run>
void TaskRunner::with_enough_stack(Task& task, Run run_it) const noexcept {
  if (Worker::current == nullptr || !Worker::current->stack.is_low()) [[likely]] {
    return run_it();
  }
  const bool is_replaceable =
      !options_.thread_factory && !options_.on_thread_start && !options_.on_thread_stop;
  if (is_replaceable && continue_on_new_thread(std::ref(run_it))) return;
  JobRef* job = job_of(task);
  job != nullptr ? fail_for_lack_of_stack(*job) : run_it();
}

// The new thread is the calling worker until it has done. False if it cannot be started.
[[gnu::noinline]] bool TaskRunner::continue_on_new_thread(
    const std::function<void()>& work) const noexcept try {
  constexpr std::size_t usual_stack = 8 << 20;
  Trampoline::notify_postponed();
  confirm_start();
  Worker& worker = *Worker::current;
  const Override own_stack(worker.stack, {});
  ThreadStarter::Inherited inherited;
  const auto stand_in = [&, state = this_thread, node = WaitForNode::of_this_thread] {
    starter_.adopt_settings(inherited);
    worker.stack.start();
    const Override as_the_caller(this_thread, state);
    const Override as_worker(Worker::current, &worker);
    const Override in_its_pool(WaitForNode::of_this_thread, node);
    work();
  };
  const bool can_be_sized = os::smallest_stack() != SIZE_MAX;
  const std::size_t size = can_be_sized ? std::max(options_.stack_size, usual_stack) : 0;
  starter_.start(stand_in, size, inherited)->join();
  return true;
} catch (const std::exception&) {
  return false;
}

[[gnu::noinline]] void TaskRunner::fail_for_lack_of_stack(JobRef& job) noexcept {
  job.abandon(Result::of(make_error<Rejected>(
      "crewpool: tasks wait for each other too deeply for a worker's stack; chain them with "
      "then(), or raise stack_size")));
}

void TaskRunner::run_while_waiting(Worker& self, Task& task) const noexcept {
  const JobRef* job = job_of(task);
  const Override its_priority(self.priority, job != nullptr ? job->priority() : 0);
  const Override as_runner(this_thread.runner, &self);
  const Override as_executor(this_thread.executor, executor_);
  const Override nested(self.has_task_waiting, true);
  const TaskScope not_the_waiters(nullptr);
  with_enough_stack(task, [&] { run(self, task); });
  self.ending.store(Runner::Ending::none, relaxed);  // the task that waited goes on
}

void TaskRunner::run_in_place(Task& task) const noexcept {
  with_enough_stack(task, [&] { run_bare(task); });
  if (Runner* runner = this_thread.runner) {
    runner->ending.store(Runner::Ending::none, relaxed);  // the task around this one goes on
  }
}

void TaskRunner::run_on_caller(Task& task) const noexcept {
  Runner caller{status_.stop_token(), errors_};
  const Override as_runner(this_thread.runner, &caller);
  const Override as_executor(this_thread.executor, executor_);
  const TaskScope not_the_callers(nullptr);
  run_bare(task);
}

}  // namespace crewpool::detail
