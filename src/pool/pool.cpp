// Passes each call to the part that does the work.

#include "pool/pool.hpp"

#include <string>

#include "platform/shared.hpp"
#include "pool/pool_parts.hpp"
#include "task/quotes.hpp"

namespace crewpool::detail {

std::shared_ptr<Pool> Pool::create(PoolOptions options, ThreadPool& owner) {
  os::watch_forks();
  auto pool = make(std::move(options), owner);
  pool->parts_->lifecycle.begin(pool);
  return pool;
}

Pool::Pool(PoolOptions options, ThreadPool& owner)
    : errors_(make_shared_object<ErrorSink>(ErrorSink{options.name, options.on_error})),
      monitor_(options.metrics ? make_shared_object<Monitor>() : nullptr),
      parts_(std::make_unique<PoolParts>(*this, std::move(options), owner)) {}

Pool::~Pool() = default;

// ---- New work ----

void Pool::post(Task& task, const TaskOptions& how, ThreadPool& owner) {
  parts_->submission.post(task, how, owner);
}
bool Pool::offer(LazyTask build, Duration timeout, const TaskOptions& how) {
  return parts_->submission.offer(build, timeout, how);
}
bool Pool::would_admit() { return parts_->submission.would_admit(); }
bool Pool::needs_wrapping() const noexcept { return parts_->wrapper.is_needed({}); }
void Pool::wrap(Task& task) { parts_->wrapper.wrap(task, {}); }
bool Pool::wrap_unless_shut_down(Task& task) noexcept {
  return parts_->submission.wrap_unless_shut_down(task);
}
void Pool::wrap_step(Job& step) { parts_->submission.wrap_step(step); }
WaitForNode& Pool::wait_for_node() noexcept { return parts_->admission.wait_for_node(); }

// It must not throw: the submitter that drops an old task has had its own admitted.
std::exception_ptr Pool::rejection(std::string_view why) noexcept try {
  using std::to_string;
  const std::string start = "crewpool: pool " + in_quotes(name()) + " " + std::string(why);
  if (inherited()) return std::make_exception_ptr(Rejected(start));
  PoolLock lock(parts_->mutex);
  const PoolStats counts = parts_->snapshot();
  lock.unlock();
  return std::make_exception_ptr(
      Rejected(start + " (state " + state_name(state()) + ", threads " + to_string(counts.threads) +
               ", active " + to_string(counts.active) + ", queued " + to_string(counts.queued) +
               ", completed " + to_string(counts.completed) + ")"));
} catch (const std::bad_alloc&) {
  return std::current_exception();
}

// ---- Work that was accepted earlier ----

bool Pool::resume_work(Task& task) noexcept { return parts_->submission.resume_work(task); }
Pool::Verdict Pool::offer_accepted(LazyTask build, Batch& batch,
                                   const ShutdownGroup* from) noexcept {
  return parts_->submission.offer_accepted(build, batch, from);
}
void Pool::end_batch(Batch& batch) noexcept { parts_->submission.end_batch(batch); }

bool Pool::notify_when_room(WaitList::Waiter& waiter) noexcept {
  return parts_->admission.notify_when_room(waiter);
}
void Pool::stop_notifying(WaitList::Waiter& waiter) noexcept {
  parts_->admission.stop_notifying(waiter);
}

// ---- Running a task on the calling thread ----

void Pool::run_while_waiting(Task& job) noexcept {
  parts_->runner.run_while_waiting(*Worker::current, job);
}
void Pool::run_within_task(Task& task) noexcept {
  if (WorkerMonitor* monitor = monitor_of_this_thread()) monitor->part_began();
  run_in_place(task);
}
void Pool::run_in_place(Task& task) noexcept { parts_->runner.run_in_place(task); }

bool Pool::has_nothing_before_a_child() const noexcept {
  const SlotQueue& slots = parts_->queue.slots();
  return this_thread.pool == this && !Worker::current->has_task_waiting &&
         parts_->status.running() && slots.head_is_open() && !slots.has_entries();
}

bool Pool::would_run_a_child_next() const noexcept {
  return parts_->submission.is_plain() && parts_->runner.is_plain() && has_nothing_before_a_child();
}

// A worker that has said that its task is over counts as free, and may have been promised another.
bool Pool::run_next(Job& step) noexcept {
  if (has_task_hooks() || parts_->queue.custom_order() != nullptr ||
      !has_nothing_before_a_child() || !Worker::current->progress.read().in_task) {
    return false;
  }
  Worker::current->next_step = &step;
  return true;
}

// ---- As its jobs see it ----

void Pool::job_stopped(QueuedJob& job, StateWord before) noexcept {
  inherited() ? job.stop_body(before) : parts_->lifecycle.job_stopped(job, before);
}

// Its submitter goes on to cancel the reservation, which counts it again.
void Pool::tombstone_lost() noexcept {
  const PoolLock lock(parts_->mutex);
  parts_->queue.remove_tombstone();
}

void Pool::run_out_of_turn(Task job) noexcept {
  const auto outlives_the_job = another_ref(*this);
  RemovedJobs removed;
  PoolLock lock(parts_->mutex);
  parts_->queue.add_tombstone();
  parts_->lifecycle.purge_and_unlock(lock, removed);
  run_while_waiting(job);
}

void Pool::let_free_workers_take(const FutureState& awaited) noexcept {
  parts_->let_free_workers_take(awaited);
}

// ---- Control ----

void Pool::resize(const PoolLimits& changes) { parts_->resize(changes); }
void Pool::check_limits(const PoolLimits& changes) {
  const PoolLock lock(parts_->mutex);
  parts_->limits.changed_by(changes, parts_->options.growth);
}
PoolLimits Pool::limits() {
  const PoolLock lock(parts_->mutex);
  return parts_->limits.as_given;
}
std::size_t Pool::prestart(std::int64_t most) { return parts_->prestart(most); }
void Pool::pause(Task on_quiet) { parts_->lifecycle.pause(std::move(on_quiet)); }
void Pool::resume() {
  parts_->lifecycle.resume();
  PoolLock lock(parts_->mutex);
  parts_->lender.update(lock);
}
void Pool::wait_idle() { parts_->lifecycle.wait_idle(); }

void Pool::shutdown(Children children) { parts_->lifecycle.shutdown(children); }
std::vector<Task> Pool::shutdown_now() { return parts_->lifecycle.shutdown_now(); }
bool Pool::await_termination(Instant deadline) {
  return parts_->lifecycle.await_termination(deadline);
}
void Pool::close() { parts_->lifecycle.close(); }

void Pool::set_group(const ShutdownGroup* group) noexcept { parts_->lifecycle.set_group(group); }
const ShutdownGroup* Pool::group() const noexcept { return parts_->drain.group(); }
const ShutdownGroup* Pool::group_of_this_thread() noexcept {
  return this_thread.pool != nullptr ? static_cast<Pool*>(this_thread.pool)->group() : nullptr;
}
std::optional<std::uint64_t> Pool::admissions_if_quiet() {
  return parts_->lifecycle.admissions_if_quiet();
}
void Pool::abandon() noexcept { parts_->lifecycle.abandon(); }

// ---- Readings ----

RunState Pool::state() const noexcept { return parts_->status.state(); }

// Whoever has seen a result would be surprised to find its task uncounted.
PoolStats Pool::stats() {
  PoolLock lock(parts_->mutex);
  parts_->workers.await_finishing(lock, WorkerSet::Patience::until_counted);
  return parts_->snapshot();
}

bool Pool::paused() const noexcept { return parts_->status.paused(); }
bool Pool::stopped() const noexcept { return parts_->status.stop_requested(); }
std::stop_token Pool::stop_token() const noexcept { return parts_->status.stop_token(); }
bool Pool::has_backlog() const noexcept { return parts_->queue.slots().has_entries(); }
bool Pool::blocks_when_full() const noexcept { return parts_->submission.blocks_when_full(); }
bool Pool::has_decorator() const noexcept { return parts_->wrapper.has_decorator(); }
bool Pool::has_task_hooks() const noexcept { return parts_->runner.has_task_hooks(); }
bool Pool::is_own_thread() const noexcept { return parts_->lifecycle.is_own_thread(); }
std::optional<std::size_t> Pool::worker_index() const noexcept {
  return this_thread.pool == this ? std::optional(Worker::current->index) : std::nullopt;
}
WorkerMonitor* Pool::monitor_of_this_thread() const noexcept {
  const Worker* worker = monitor_ && this_thread.pool == this ? Worker::current : nullptr;
  return worker != nullptr ? worker->monitor.get() : nullptr;
}

ExecutorHooks& Pool::executor() noexcept { return parts_->executor; }
PendingSet& Pool::pending() noexcept { return parts_->drain.pending(); }
WorkerLender& Pool::lender() const noexcept { return parts_->lender; }

}  // namespace crewpool::detail
