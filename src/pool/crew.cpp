// Starting, resizing and joining the threads.

#include <algorithm>
#include <string>

#include "pool/pool.hpp"

namespace crewpool::detail {
namespace {

std::string cause_of(const std::exception_ptr& failure) noexcept try {
  return describe(failure);
} catch (const std::bad_alloc&) {
  return {};
}

}  // namespace

// Releases the lock meanwhile. The caller must fill the slot that it returns; null means failure.
Slot* Pool::start_worker(Lock& lock, bool idle) {
  ++starting_;
  const std::uint64_t number = ++threads_named_;
  Worker* worker = nullptr;
  std::string failure;
  {
    const Unlocked unlocked(lock);
    worker = spawn(number, failure);
  }
  --starting_;
  watchers_.wake_all();
  if (worker == nullptr) {
    ++totals_.failed_thread_starts;
    start_failure_.swap(failure);
    if (state() != RunState::running) sleepers_.wake_all();  // the pool may be at rest now
    call_if_quiet(lock);
    terminate_if_done(lock);
    return nullptr;
  }
  ++threads_;
  // One that fell asleep meanwhile did not know that it could be spared.
  if (threads_ == limits_.core + 1 || threads_ > limits_.max) sleepers_.wake_all();
  totals_.largest = std::max(totals_.largest, static_cast<std::size_t>(threads_));
  workers_.push_back(*worker);
  worker->starts_idle = idle;
  queue_.set_idle(worker->reader, idle);
  return &worker->first_task;
}

bool Pool::start_idle_worker(Lock& lock) {
  Slot* first_task = start_worker(lock, /*idle=*/true);
  if (first_task != nullptr) first_task->put(Task());
  return first_task != nullptr;
}

// The new thread owns its Worker.
Worker* Pool::spawn(std::uint64_t number, std::string& failure) noexcept {
  std::shared_ptr<Worker> worker;
  try {
    worker = std::make_shared<Worker>();
    worker->stop = stop_.get_token();
    worker->errors = errors_;
    worker->number = number;
    if (monitor_) worker->monitor = std::make_unique<WorkerMonitor>(*monitor_, number);
    const std::function<void()> start = [&] {
      auto body = [pool = shared_from_this(), worker] { pool->live(*worker); };
      const auto by_factory = [&] {
        return options_.thread_factory(os::with_programs_settings(std::move(body)));
      };
      worker->thread = options_.thread_factory
                           ? os::adopt(by_factory)
                           : os::start_thread(std::move(body), options_.stack_size);
    };
    options_.block_signals ? os::with_signals_blocked(start) : start();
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

void Pool::live(Worker& self) {
  Task first = self.first_task.take();
  if (!self.thread) return;
  os::name_this_thread(name(), self.number);
  crew_of_this_thread = this;
  {
    const Override as_host(this_thread.host, &self);
    const Override as_worker(this_worker, &self);
    const Override as_pool(this_thread.pool, this);
    const Override as_executor(this_thread.executor, &executor_);
    call_hook(options_.on_thread_start);
    if (!self.starts_idle) run_first(self, first);
    work(self);
  }
  self.monitor.reset();
  call_hook(options_.on_thread_stop);
  queue_.store().free_surplus();

  // Each thread joins the one that left before it, and close() joins the last.
  Lock lock(*this);
  const auto predecessor = std::exchange(last_to_leave_, std::move(self.thread));
  --leaving_;
  terminate_if_done(lock);
  lock.unlock();
  if (predecessor) predecessor->join();
}

void Pool::leave(Worker& self) noexcept {
  queue_.end_lease();
  queue_.report(self.reader);
  queue_.set_idle(self.reader, false);
  self.unlink();
  totals_.completed += self.completed.read();
  totals_.failed += self.failed.read();
  --threads_;
  ++leaving_;
  // They may start a thread now, and there may be no other to make room.
  if (threads_ < limits_.max) blocked_.wake_all();
  if (state() != RunState::running || must_leave()) sleepers_.wake_all();
}

void Pool::join_all() {
  const std::lock_guard one_joins_for_all(join_mutex_);
  Lock lock(*this);
  const auto last = std::move(last_to_leave_);
  lock.unlock();
  if (last) last->join();
}

std::size_t Pool::prestart(std::int64_t most) {
  Lock lock(*this);
  return start_core_workers(lock, most);
}

std::size_t Pool::start_core_workers(Lock& lock, std::int64_t most) {
  // Only those that are missing now: with a short keep-alive, they retire as fast as they start.
  most = std::min(most, limits_.core - threads_or_starting());
  std::int64_t started = 0;
  const auto has_use = [&] {
    return state() == RunState::running ||
           (state() == RunState::shutdown && queue_.census().entries > tombstones_);
  };
  while (started < most && threads_or_starting() < limits_.core && has_use() &&
         start_idle_worker(lock)) {
    ++started;
  }
  return static_cast<std::size_t>(started);
}

void Pool::resize(const PoolLimits& changes) {
  Lock lock(*this);
  const Limits before = std::exchange(limits_, limits_.changed_by(changes, options_.growth));
  queue_.end_lease();
  // Sleepers start their keep-alive afresh, so disturb them only if they may leave sooner.
  if (limits_.core < before.core || threads_ > limits_.max ||
      limits_.keep_alive != before.keep_alive || limits_.core_timeout != before.core_timeout) {
    sleepers_.wake_all();
  }
  if (limits_.max > before.max) blocked_.wake_all();
  start_core_workers(lock,
                     std::min(limits_.core - before.core, queue_.census().entries - tombstones_));
  provide_for_thieves(lock);
}

PoolLimits Pool::limits() {
  const Lock lock(*this);
  return limits_.as_given;
}

}  // namespace crewpool::detail
