#include "pool/pool_parts.hpp"

#include <algorithm>
#include <chrono>

#include "pool/worker_loop.hpp"

namespace crewpool::detail {

PoolParts::PoolParts(Pool& owner, PoolOptions&& given, ThreadPool& thread_pool)
    : pool(owner),
      options(std::move(given)),
      starter(options),
      executor(pool, thread_pool),
      status(static_cast<const JobQueue*>(&pool)),
      runner(options, pool.errors(), status, starter, &executor),
      wrapper(pool, options),
      mutex(*this),
      limits(Limits::from(options)),
      queue(mutex, options.queue),
      workers(*this, mutex, limits, queue.slots(), starter, options.stack_size),
      admission(mutex, options.growth, limits, status, drain, queue, workers),
      lifecycle(pool, mutex, options, status, drain, queue, workers, admission, runner),
      lender(pool, mutex, limits, status, queue, workers),
      submission(pool, mutex, options, queue, workers, admission, lifecycle, wrapper, runner) {}

// Whatever the holder changed, the flags in the queue's ends are made to agree with it here, and
// whoever can now go on is woken.
void PoolParts::before_unlock() noexcept {
  admission.update();
  lifecycle.update();

  SlotQueue& slots = queue.slots();
  WaitList& sleepers = workers.sleepers();
  const bool may_start = status.lets_tasks_start() && !queue.sweeping();
  slots.set_open(may_start && !admission.has_blocked() && !workers.has_surplus());
  if (may_start) lender.wake_thief_if_called();
  slots.set_sleepers(may_start && !sleepers.empty());
  if (slots.begin_search_if_needed()) {
    sleepers.wake_newest();
    slots.set_sleepers(!sleepers.empty());
  }
  workers.count_awake();
}

// ---- A worker's thread ----

std::function<void()> PoolParts::thread_body(const std::shared_ptr<Worker>& worker) {
  worker->stop = status.stop_token();
  worker->errors = pool.errors();
  worker->has_task_hooks = runner.has_task_hooks();
  if (Monitor* monitor = pool.monitor()) {
    worker->monitor = std::make_unique<WorkerMonitor>(*monitor, worker->number);
  }
  return [this, keeps_alive = pool.shared_from_this(), worker] { run_worker(*worker); };
}

void PoolParts::start_failed(PoolLock& lock) noexcept {
  lifecycle.wake_draining_workers();
  lifecycle.call_if_quiet(lock);
  lifecycle.terminate_if_done(lock);
}

void PoolParts::run_worker(Worker& self) {
  Task first = self.first_task.take();
  if (!self.thread) return;
  starter.adopt_settings(std::exchange(self.inherited, nullptr));
  os::name_this_thread(options.name, self.number);
  self.stack.start();
  lifecycle.adopt_this_thread();
  {
    const Override as_runner(this_thread.runner, &self);
    const Override as_worker(Worker::current, &self);
    const Override as_pool(this_thread.pool, &pool);
    const Override as_executor(this_thread.executor, &executor);
    const Override as_node(WaitForNode::of_this_thread, &admission.wait_for_node());
    runner.call_hook(options.on_thread_start);
    WorkerLoop({mutex, limits, status, drain, queue, workers, admission, lifecycle, lender, runner},
               self)
        .run(first);
  }
  pool.retain(self.pool_references);
  self.monitor.reset();
  runner.call_hook(options.on_thread_stop);
  queue.slots().store().free_surplus();

  PoolLock lock(mutex);
  const auto predecessor = workers.exit(self);
  lifecycle.terminate_if_done(lock);
  lock.unlock();
  if (predecessor) predecessor->join();
}

// ---- A worker that waits for a queued job ----

// No task waits for long while a worker is free, so this polls: to be told would cost every take a
// check. A worker can be stuck between tasks, as in its start hook, so the wait has a limit.
void PoolParts::let_free_workers_take(const FutureState& awaited) noexcept {
  constexpr std::chrono::milliseconds patience{250};
  Instant until = never;
  for (Backoff backoff; awaited.word().has(StateWord::queued) && has_worker_on_its_way();) {
    backoff.pause();
    if (!backoff.would_sleep()) continue;
    until = std::min(until, now() + patience);
    if (now() < until) continue;
    const std::lock_guard lock(mutex.plain());
    return workers.mark_stalled();
  }
}

bool PoolParts::has_worker_on_its_way() noexcept {
  const Worker& self = *Worker::current;
  if (!status.lets_tasks_start() || self.reader.idle) return false;
  // Behind a long queue, a worker that is between two tasks is not worth visiting them all for.
  constexpr std::int64_t long_queue = 64;
  const SlotQueue& slots = queue.slots();
  const bool has_idle = slots.has_idle_reader();
  const auto [taken, admitted] = slots.traffic();
  if (!has_idle && admitted - taken > long_queue) return false;
  if (has_idle && admitted > taken && !workers.has_stalled()) return true;
  const std::lock_guard lock(mutex.plain());
  return workers.has_one_on_its_way(self);
}

// ---- Limits and counts ----

std::size_t PoolParts::prestart(std::int64_t most) {
  PoolLock lock(mutex);
  return start_core_workers(lock, most);
}

std::size_t PoolParts::start_core_workers(PoolLock& lock, std::int64_t most) {
  // Only those that are missing now: with a short keep-alive, they retire as fast as they start.
  most = std::min(most, limits.core - workers.live_or_starting());
  std::int64_t started = 0;
  const auto has_use = [&] {
    return status.running() || (status.state() == RunState::shutdown && queue.tasks() > 0);
  };
  while (started < most && workers.live_or_starting() < limits.core && has_use() &&
         workers.start_idle(lock)) {
    ++started;
  }
  return static_cast<std::size_t>(started);
}

void PoolParts::resize(const PoolLimits& changes) {
  PoolLock lock(mutex);
  const Limits before = std::exchange(limits, limits.changed_by(changes, options.growth));
  queue.slots().end_lease();
  // Sleepers start their keep-alive afresh, so disturb them only if they may leave sooner.
  if (limits.core < before.core || workers.has_surplus() ||
      limits.keep_alive != before.keep_alive || limits.core_timeout != before.core_timeout) {
    workers.sleepers().wake_all();
  }
  if (limits.max > before.max) admission.wake_blocked();
  start_core_workers(lock, std::min(limits.core - before.core, queue.tasks()));
  lender.update(lock);
}

PoolStats PoolParts::snapshot() const noexcept {
  const SlotQueue::Counts counts = queue.slots().counts();
  std::int64_t queued = counts.entries - queue.tombstones();
  // Tasks past the capacity are on their way to free workers, unless those are paused.
  if (!status.paused() && queued > limits.capacity) {
    const std::int64_t free = std::max(counts.idle, workers.free_workers(counts.taken));
    queued = std::max(limits.capacity, queued - free);
  }

  PoolStats stats{};
  workers.add_counts_to(stats);
  stats.active = static_cast<std::size_t>(workers.live() - counts.idle);
  stats.queued = static_cast<std::size_t>(std::max<std::int64_t>(queued, 0));
  stats.cancelled = lifecycle.cancelled();
  stats.overflowed = admission.overflowed();
  stats.rejected = submission.rejected();
  stats.ran_on_caller = submission.ran_on_caller();
  stats.expired = wrapper.expired();
  return stats;
}

}  // namespace crewpool::detail
