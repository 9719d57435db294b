// Passes each call to the part that does the work.

#include "pool/pool.hpp"

#include <string>

#include "platform/shared.hpp"
#include "pool/pool_parts.hpp"
#include "task/quotes.hpp"

namespace crewpool::detail {

namespace {

// In one object, since each pointer on the way to the queue adds a tenth to the time of a task.
struct PoolWithParts final : Pool {
  PoolWithParts(PoolOptions&& options, ThreadPool& owner)
      : Pool(options), its_parts(*this, std::move(options), owner) {}

  mutable PoolParts its_parts;
};

}  // namespace

PoolParts& Pool::parts() const noexcept {
  return static_cast<const PoolWithParts*>(this)->its_parts;
}

std::shared_ptr<Pool> Pool::create(PoolOptions options, ThreadPool& owner) {
  os::watch_forks();
  auto pool = make<PoolWithParts>(std::move(options), owner);
  pool->parts().lifecycle.begin(pool);
  return pool;
}

Pool::Pool(const PoolOptions& options)
    : errors_(make_shared_object<ErrorSink>(ErrorSink{options.name, options.on_error})),
      monitor_(options.metrics ? make_shared_object<Monitor>() : nullptr) {}

Pool::~Pool() = default;

// ---- New work ----

void Pool::post(Task& task, const TaskOptions& how, ThreadPool& owner) {
  parts().submission.post(task, how, owner, parts().queue);
}
bool Pool::offer(LazyTask build, Duration timeout, const TaskOptions& how) {
  return parts().submission.offer(build, timeout, how);
}
bool Pool::would_admit() { return parts().submission.would_admit(); }
bool Pool::needs_wrapping() const noexcept { return parts().wrapper.is_needed({}); }
void Pool::wrap(Task& task) { parts().wrapper.wrap(task, {}); }
bool Pool::wrap_unless_shut_down(Task& task) noexcept {
  return parts().submission.wrap_unless_shut_down(task);
}
void Pool::wrap_step(Job& step) { parts().submission.wrap_step(step); }
WaitForNode& Pool::wait_for_node() noexcept { return parts().admission.wait_for_node(); }

// It must not throw: the submitter that drops an old task has had its own admitted.
std::exception_ptr Pool::rejection(std::string_view why) noexcept try {
  using std::to_string;
  const std::string start = "crewpool: pool " + in_quotes(name()) + " " + std::string(why);
  if (inherited()) return std::make_exception_ptr(Rejected(start));
  PoolLock lock(parts().mutex);
  const PoolStats counts = parts().snapshot();
  lock.unlock();
  return std::make_exception_ptr(
      Rejected(start + " (state " + state_name(state()) + ", threads " + to_string(counts.threads) +
               ", active " + to_string(counts.active) + ", queued " + to_string(counts.queued) +
               ", completed " + to_string(counts.completed) + ")"));
} catch (const std::bad_alloc&) {
  return std::current_exception();
}

// ---- Work that was accepted earlier ----

bool Pool::resume_work(Task& task) noexcept { return parts().submission.resume_work(task); }
Pool::Verdict Pool::offer_accepted(LazyTask build, Batch& batch,
                                   const ShutdownGroup* from) noexcept {
  return parts().submission.offer_accepted(build, batch, from);
}
void Pool::end_batch(Batch& batch) noexcept { parts().submission.end_batch(batch); }

bool Pool::notify_when_room(WaitList::Waiter& waiter) noexcept {
  return parts().admission.notify_when_room(waiter);
}
void Pool::stop_notifying(WaitList::Waiter& waiter) noexcept {
  parts().admission.stop_notifying(waiter);
}

// ---- Running a task on the calling thread ----

void Pool::run_while_waiting(Task& job) noexcept {
  parts().runner.run_while_waiting(*Worker::current, job);
}
void Pool::run_within_task(Task& task) noexcept {
  if (WorkerMonitor* monitor = monitor_of_this_thread()) monitor->part_began();
  run_in_place(task);
}
void Pool::run_in_place(Task& task) noexcept { parts().runner.run_in_place(task); }

bool Pool::has_nothing_before_a_child() const noexcept {
  const SlotQueue& slots = parts().queue.slots();
  return this_thread.pool == this && !Worker::current->has_task_waiting &&
         parts().status.running() && slots.head_is_open() && !slots.has_entries();
}

bool Pool::would_run_a_child_next() const noexcept {
  return parts().submission.is_plain() && parts().runner.is_plain() && has_nothing_before_a_child();
}

// A worker that has said that its task is over counts as free, and may have been promised another.
bool Pool::run_next(Job& step) noexcept {
  if (has_task_hooks() || parts().queue.custom_order() != nullptr ||
      !has_nothing_before_a_child() || !Worker::current->progress.read().in_task) {
    return false;
  }
  Worker::current->next_step = &step;
  return true;
}

// ---- As its jobs see it ----

void Pool::job_stopped(QueuedJob& job, StateWord before) noexcept {
  inherited() ? job.stop_body(before) : parts().lifecycle.job_stopped(job, before);
}

// Its submitter goes on to cancel the reservation, which counts it again.
void Pool::tombstone_lost() noexcept {
  const PoolLock lock(parts().mutex);
  parts().queue.remove_tombstone();
}

void Pool::run_out_of_turn(Task job) noexcept {
  const auto outlives_the_job = another_ref(*this);
  RemovedJobs removed;
  PoolLock lock(parts().mutex);
  parts().queue.add_tombstone();
  parts().lifecycle.purge_and_unlock(lock, removed);
  run_while_waiting(job);
}

void Pool::let_free_workers_take(const FutureState& awaited) noexcept {
  parts().let_free_workers_take(awaited);
}

// ---- Control ----

void Pool::resize(const PoolLimits& changes) { parts().resize(changes); }
void Pool::check_limits(const PoolLimits& changes) {
  const PoolLock lock(parts().mutex);
  parts().limits.changed_by(changes, parts().options.growth);
}
PoolLimits Pool::limits() {
  const PoolLock lock(parts().mutex);
  return parts().limits.as_given;
}
std::size_t Pool::prestart(std::int64_t most) { return parts().prestart(most); }
void Pool::pause(Task on_quiet) { parts().lifecycle.pause(std::move(on_quiet)); }
void Pool::resume() {
  parts().lifecycle.resume();
  PoolLock lock(parts().mutex);
  parts().lender.update(lock);
}
void Pool::wait_idle() { parts().lifecycle.wait_idle(); }

void Pool::shutdown(Children children) { parts().lifecycle.shutdown(children); }
std::vector<Task> Pool::shutdown_now() { return parts().lifecycle.shutdown_now(); }
bool Pool::await_termination(Instant deadline) {
  return parts().lifecycle.await_termination(deadline);
}
void Pool::close() { parts().lifecycle.close(); }

void Pool::set_group(const ShutdownGroup* group) noexcept { parts().lifecycle.set_group(group); }
const ShutdownGroup* Pool::group() const noexcept { return parts().drain.group(); }
const ShutdownGroup* Pool::group_of_this_thread() noexcept {
  return this_thread.pool != nullptr ? static_cast<Pool*>(this_thread.pool)->group() : nullptr;
}
std::optional<std::uint64_t> Pool::admissions_if_quiet() {
  return parts().lifecycle.admissions_if_quiet();
}
void Pool::abandon() noexcept { parts().lifecycle.abandon(); }

// ---- Readings ----

RunState Pool::state() const noexcept { return parts().status.state(); }

// Whoever has seen a result would be surprised to find its task uncounted.
PoolStats Pool::stats() {
  PoolLock lock(parts().mutex);
  parts().workers.await_finishing(lock, WorkerSet::Patience::until_counted);
  return parts().snapshot();
}

bool Pool::paused() const noexcept { return parts().status.paused(); }
bool Pool::stopped() const noexcept { return parts().status.stop_requested(); }
std::stop_token Pool::stop_token() const noexcept { return parts().status.stop_token(); }
bool Pool::has_backlog() const noexcept { return parts().queue.slots().has_entries(); }
bool Pool::blocks_when_full() const noexcept { return parts().submission.blocks_when_full(); }
bool Pool::has_decorator() const noexcept { return parts().wrapper.has_decorator(); }
bool Pool::has_task_hooks() const noexcept { return parts().runner.has_task_hooks(); }
bool Pool::is_own_thread() const noexcept { return parts().lifecycle.is_own_thread(); }
std::optional<std::size_t> Pool::worker_index() const noexcept {
  return this_thread.pool == this ? std::optional(Worker::current->index) : std::nullopt;
}
WorkerMonitor* Pool::monitor_of_this_thread() const noexcept {
  const Worker* worker = monitor_ && this_thread.pool == this ? Worker::current : nullptr;
  return worker != nullptr ? worker->monitor.get() : nullptr;
}

ExecutorHooks& Pool::executor() noexcept { return parts().executor; }
PendingSet& Pool::pending() noexcept { return parts().drain.pending(); }
WorkerLender& Pool::lender() const noexcept { return parts().lender; }

}  // namespace crewpool::detail
