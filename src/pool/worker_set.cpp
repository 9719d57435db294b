#include "pool/worker_set.hpp"

#include <algorithm>
#include <chrono>

#include "platform/shared.hpp"
#include "task/error_sink.hpp"

namespace crewpool::detail {
namespace {

std::string cause_of(const std::exception_ptr& failure) noexcept try {
  return describe(failure);
} catch (const std::bad_alloc&) {
  return {};
}

}  // namespace

WorkerSet::WorkerSet(Owner& owner, PoolMutex& mutex, const Limits& limits, SlotQueue& slots,
                     const ThreadStarter& starter, std::size_t stack_size) noexcept
    : owner_(owner),
      mutex_(mutex),
      limits_(limits),
      slots_(slots),
      starter_(starter),
      stack_size_(stack_size),
      sleepers_(mutex.plain()),
      start_waiters_(mutex.plain()) {}

template <class Visit>
void WorkerSet::for_each(Visit visit) const {
  mutex_.assert_held();
  for (Link* link = workers_.next(); link != &workers_; link = link->next()) {
    visit(*static_cast<Worker*>(link));
  }
}

// ---- Starting ----

FirstTask* WorkerSet::start(PoolLock& lock, bool idle) {
  mutex_.assert_held();
  const bool has_index = reserve_index();
  ++starting_;
  const std::uint64_t number = ++threads_named_;
  Worker* worker = nullptr;
  std::string failure;
  if (has_index) {
    const Unlocked unlocked(lock);
    worker = spawn(number, failure);
  }
  --starting_;
  start_waiters_.wake_all();
  if (worker == nullptr) {
    ++totals_.failed_thread_starts;
    last_failure_.swap(failure);
    owner_.start_failed(lock);
    return nullptr;
  }
  ++live_;
  // A worker that fell asleep while this one was starting did not know that it could retire.
  if (live_ == limits_.core + 1 || live_ > limits_.max) sleepers_.wake_all();
  totals_.largest = std::max(totals_.largest, static_cast<std::size_t>(live_));
  workers_.push_back(*worker);
  if (free_indexes_.empty()) free_indexes_.push_back(indexes_++);
  worker->index = free_indexes_.back();
  free_indexes_.pop_back();
  worker->starts_idle = idle;
  if (!idle) ++begun_outside_queue_;
  slots_.set_idle(worker->reader, idle);
  return &worker->first_task;
}

// So that neither taking an index nor giving it back needs memory.
bool WorkerSet::reserve_index() noexcept try {
  mutex_.assert_held();
  const auto most = static_cast<std::size_t>(live_or_starting() + 1);
  if (free_indexes_.capacity() < most) free_indexes_.reserve(2 * most);
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

bool WorkerSet::start_idle(PoolLock& lock) {
  Slot* first_task = start(lock, /*idle=*/true);
  if (first_task != nullptr) first_task->put(Task());
  return first_task != nullptr;
}

Worker* WorkerSet::spawn(std::uint64_t number, std::string& failure) noexcept {
  std::shared_ptr<Worker> worker;
  try {
    worker = make_shared_object<Worker>();
    worker->number = number;
    worker->thread = starter_.start(owner_.thread_body(worker), stack_size_, worker->inherited);
    if (worker->thread) return worker.get();
  } catch (const std::bad_alloc&) {
    // Describing it would fail too.
  } catch (...) {
    failure = cause_of(caught());
  }
  if (!worker) return nullptr;
  worker->monitor.reset();
  worker->first_task.put(Task());  // in case the factory started it after all
  return nullptr;
}

// ---- Leaving ----

void WorkerSet::remove(Worker& worker) noexcept {
  mutex_.assert_held();
  slots_.end_lease();
  slots_.report(worker.reader);
  slots_.set_idle(worker.reader, false);
  worker.unlink();
  free_indexes_.push_back(worker.index);
  finished_by_departed_ += worker.progress.read().finished;
  totals_.completed += worker.completed.read();
  totals_.failed += worker.failed.read();
  --live_;
  ++leaving_;
}

std::unique_ptr<os::Thread> WorkerSet::exit(Worker& worker) noexcept {
  mutex_.assert_held();
  --leaving_;
  return std::exchange(last_to_leave_, std::move(worker.thread));
}

void WorkerSet::join_last() {
  const std::lock_guard one_joins_for_all(join_mutex_);
  PoolLock lock(mutex_);
  const auto last = std::move(last_to_leave_);
  lock.unlock();
  if (last) last->join();
}

void WorkerSet::wake_all() noexcept {
  mutex_.assert_held();
  sleepers_.wake_all();
  start_waiters_.wake_all();
}

// ---- Workers between tasks ----

// Both counts only grow, so a stale reading errs towards busy, and no worker is counted twice.
std::int64_t WorkerSet::free_workers(std::int64_t taken) const noexcept {
  mutex_.assert_held();
  std::int64_t finished = finished_by_departed_;
  for_each([&](const Worker& worker) { finished += worker.progress.read().finished; });
  return live_ - (taken + begun_outside_queue_ - finished);
}

WorkerSet::Finishing WorkerSet::finishing() const noexcept {
  Finishing seen;
  for_each([&](const Worker& worker) {
    seen.completed += worker.completed.read();
    // Pairs with the release in WorkerLoop::next_slot(), which follows the worker's counting.
    if (&worker == this_thread.runner || worker.ending.load(acquire) == Runner::Ending::none)
      return;
    seen.any = true;
    seen.any_hindered = seen.any_hindered || worker.progress.read().in_task;
    seen.any_unhindered =
        seen.any_unhindered || (worker.ends_unhindered.load(relaxed) && !worker.has_task_hooks);
  });
  return seen;
}

void WorkerSet::await_finishing(PoolLock& lock, Patience patience) {
  mutex_.assert_held();
  Finishing seen = finishing();
  Backoff backoff;
  const auto pause = [&] {
    {
      const Unlocked unlocked(lock);
      backoff.pause();
    }
    seen = finishing();
  };
  if (patience == Patience::brief) {
    constexpr std::chrono::milliseconds longest{1};
    const Instant until = seen.any_hindered ? now() + longest : long_ago;
    while (seen.any_hindered && !backoff.would_sleep() && now() < until) pause();
    return;
  }
  // The wait is brief if user code may be holding the worker up, or if tasks keep ending.
  // Otherwise the worker has only been preempted.
  const std::uint64_t last_of_these = seen.completed + static_cast<std::uint64_t>(live_);
  for (unsigned naps_left = 1000; seen.any; pause()) {
    const bool preempted = seen.any_unhindered && seen.completed <= last_of_these;
    if (backoff.would_sleep() && (!preempted || naps_left-- == 0)) break;
  }
}

// A worker that is between tasks and not idle is finishing one, or has just been given the next.
bool WorkerSet::has_one_on_its_way(const Worker& waiter) noexcept {
  std::int64_t between_tasks = 0;
  bool any_stalled = false;
  for_each([&](const Worker& worker) {
    const auto [finished, in_task] = worker.progress.read();
    if (in_task || &worker == &waiter) return;
    if (finished == worker.stalled_at) {
      any_stalled = true;
    } else {
      ++between_tasks;
    }
  });
  has_stalled_.store(any_stalled, relaxed);
  const SlotQueue::Counts counts = slots_.counts();
  return between_tasks > (counts.entries > 0 ? 0 : counts.idle);
}

void WorkerSet::mark_stalled() noexcept {
  for_each([](Worker& worker) {
    const auto [finished, in_task] = worker.progress.read();
    if (!in_task) worker.stalled_at = finished;
  });
  has_stalled_.store(true, relaxed);
}

void WorkerSet::add_counts_to(PoolStats& stats) const noexcept {
  mutex_.assert_held();
  stats.threads = static_cast<std::size_t>(live_);
  stats.largest = totals_.largest;
  stats.failed_thread_starts = totals_.failed_thread_starts;
  stats.completed = totals_.completed;
  stats.failed = totals_.failed;
  for_each([&](const Worker& worker) {
    stats.failed += worker.failed.read();
    stats.completed += worker.completed.read();
  });
}

}  // namespace crewpool::detail
