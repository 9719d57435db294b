// One worker's share of the monitoring: timing its tasks, and showing others the one it is running.

#include <crewpool/future/detail/current_task.hpp>

#include <algorithm>
#include <mutex>

#include "pool/monitor.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

WorkerMonitor::WorkerMonitor(Monitor& monitor, std::uint64_t number) noexcept
    : monitor_(monitor), number_(number) {
  monitor_.add_worker(*this);
}

WorkerMonitor::~WorkerMonitor() { monitor_.retire(*this, timings_); }

// No two readings are equal, however coarse the clock, so a start time tells tasks apart.
Instant WorkerMonitor::read_clock() noexcept {
  return last_reading_ = std::max(now(), last_reading_ + Instant::duration(1));
}

void WorkerMonitor::task_began(ObservedRun& run, SinceLastTask before) noexcept {
  run.outer = std::exchange(current_, &run);
  if (before.found_queue_empty) queue_empty_at_ = last_reading_;
  const bool follows_on = !before.was_held_up && run.outer == nullptr && run.queued_at == never;
  run.started = follows_on ? last_reading_ : read_clock();
  if (run.outer != nullptr) return show_name(run);
  count_wait(run);
  if (run.name.view() != name_.view()) show_name(run);
  busy_since_.store(run.started, relaxed);
}

void WorkerMonitor::count_wait(const ObservedRun& run) noexcept {
  if (run.queued_at == never) {
    // It waited about as long as the task ahead of it, unless the queue has emptied in between.
    const std::chrono::nanoseconds at_most = run.started - queue_empty_at_;
    return timings_.queue_wait.add(std::min(monitor_.latest_wait_.load(relaxed), at_most));
  }
  timings_.queue_wait.add(run.started - run.queued_at);
  timings_.waits_timed.add();
  monitor_.latest_wait_.store(run.started - run.queued_at, relaxed);
}

void WorkerMonitor::task_ended(bool failed) noexcept {
  const ObservedRun& run = *std::exchange(current_, current_->outer);
  const Instant ended = read_clock();
  timings_.run_time.add(ended - run.started);
  current_ != nullptr ? show_name(*current_) : busy_since_.store(never, relaxed);
  if (monitor_.has_listeners_.load(relaxed)) [[unlikely]] {
    monitor_.tell_listeners({number_, run.name, run.queued_at, run.started, ended, failed});
  }
}

// A hook of the thread's own may run a job too, outside any task.
void WorkerMonitor::task_named(std::string_view name) noexcept {
  if (current_ == nullptr || name.empty() || !current_->name.empty()) return;
  current_->name.assign(name);
  show_name(*current_);
}

void WorkerMonitor::timer_fired(std::chrono::nanoseconds lateness) noexcept {
  timings_.timer_lateness.add(lateness);
}

// A turn lasts as long as its executor is fed, and must not look like one stuck task. A user's task
// that runs parts while it waits for one of them goes on being that task.
void WorkerMonitor::part_began() noexcept {
  const bool is_a_turn = current_ != nullptr && current_->outer == nullptr &&
                         current_->is_accepted && this_thread.task->outer() == nullptr;
  if (is_a_turn) busy_since_.store(read_clock(), relaxed);
}

// `run` is the innermost.
void WorkerMonitor::show_name(const ObservedRun& run) noexcept {
  const std::lock_guard lock(names_mutex_);
  nested_name_ = {};
  (run.outer == nullptr ? name_ : nested_name_) = run.name;
}

Activity WorkerMonitor::activity() noexcept {
  const std::lock_guard lock(names_mutex_);
  return {busy_since_.load(relaxed), name_, nested_name_};
}

}  // namespace crewpool::detail
