// What a pool with a monitor does besides. A pool without one never comes here.

#include "pool/pool.hpp"

namespace crewpool::detail {

// The task has its place. Next to waking or starting a worker, a clock costs nothing.
[[gnu::noinline]] void Pool::issue_ticket(Place place, Task& task, std::string_view name) noexcept {
  const bool timed =
      monitor_->wants_wait_timed() || place.must_wake || place.fate == Fate::own_worker;
  if (timed || !name.empty()) tickets_->issue(task, name, timed ? now() : never);
}

Task Pool::with_name(Task task, std::string_view name) {
  Context context = std::move(TaskAccess::context(task));  // the hooks look for it on the outside
  Task named = [task = std::move(task), name = TaskName(name)]() mutable {
    // Under another host, as with caller_runs, the run that the monitor sees is not this task's.
    if (this_worker != nullptr && this_thread.host == this_worker && this_worker->monitor) {
      this_worker->monitor->task_named(name.view());
    }
    task();
  };
  TaskAccess::context(named) = std::move(context);
  return named;
}

[[gnu::noinline]] bool Pool::run_observed(Worker& self, Task& task) {
  ObservedRun run;
  run.is_accepted = is_accepted(task);
  if (const auto ticket = Ticket::take(task)) {
    run.name = ticket->name();
    run.queued_at = ticket->queued_at();
  }
  self.monitor->task_began(run, std::exchange(self.interlude, {.was_held_up = false}));
  const bool threw = has_task_hooks_ ? run_with_hooks(task) : run_bare(task);
  self.monitor->task_ended(threw || self.ending.load(relaxed) == Host::Ending::failed);
  return threw;
}

}  // namespace crewpool::detail
