#include "pool/lifecycle.hpp"

#include <stdexcept>
#include <string>

#include "task/quotes.hpp"

namespace crewpool::detail {

Lifecycle::Lifecycle(Pool& pool, PoolMutex& mutex, const PoolOptions& options, RunStatus& status,
                     Drain& drain, WorkQueue& queue, WorkerSet& workers, Admission& admission,
                     const TaskRunner& runner) noexcept
    : pool_(pool),
      mutex_(mutex),
      options_(options),
      status_(status),
      drain_(drain),
      queue_(queue),
      workers_(workers),
      admission_(admission),
      runner_(runner),
      idle_waiters_(mutex.plain()),
      termination_waiters_(mutex.plain()) {}

// ---- Shutting down ----

void Lifecycle::advance_to(RunState state) noexcept {
  mutex_.assert_held();
  if (!status_.advance_to(state)) return;
  // Admission and shutdown meet in the tail word: a task either claimed its slot before this, and
  // is counted in the queue, or finds no lease and reads the new state under the lock.
  queue_.slots().end_lease();
  workers_.wake_all();
  admission_.wake_blocked();
  if (state == RunState::terminated) termination_waiters_.wake_all();
}

void Lifecycle::wake_draining_workers() noexcept {
  if (!status_.running()) workers_.sleepers().wake_all();
}

void Lifecycle::shutdown(Pool::Children children) {
  std::list<Task> dropped;
  PoolLock lock(mutex_);
  const bool accepts = children == Pool::Children::accepted;
  if (status_.running() || !accepts) drain_.accept_children(accepts);
  dropped.swap(on_quiet_);
  advance_to(RunState::shutdown);
  wake_draining_workers();
  // It takes a worker to find out when the drain is over.
  if (status_.state() == RunState::shutdown && workers_.live_or_starting() == 0 &&
      !drain_.is_over()) {
    if (drain_.group() != nullptr || !drain_.pending().empty()) workers_.start_idle(lock);
    if (workers_.live_or_starting() == 0) drain_.end();
  }
  terminate_if_done(lock);
}

void Lifecycle::set_group(const ShutdownGroup* group) noexcept {
  const PoolLock lock(mutex_);
  drain_.set_group(group);
  workers_.sleepers().wake_all();
}

std::optional<std::uint64_t> Lifecycle::admissions_if_quiet() {
  PoolLock lock(mutex_);
  if (!at_rest()) return std::nullopt;
  const std::uint64_t admissions = drain_.admissions();
  lock.unlock();
  if (drain_.pending().look(PendingSet::Look::help).any_advancing) return std::nullopt;
  return admissions;
}

std::vector<Task> Lifecycle::shutdown_now() {
  std::vector<Task> tasks;
  RemovedJobs removed;
  std::list<Task> dropped;
  PoolLock lock(mutex_);
  queue_.slots().end_lease();
  // Nothing after this can throw.
  tasks.reserve(static_cast<std::size_t>(queue_.slots().counts().entries));
  dropped.swap(on_quiet_);
  advance_to(RunState::stop);
  {
    const Unlocked unlocked(lock);
    status_.request_stop();
  }
  queue_.await_sweep(lock);
  queue_.take_all(lock, tasks, removed);
  wake_draining_workers();
  terminate_if_done(lock);
  return tasks;
}

// ---- Terminating ----

void Lifecycle::terminate_if_done(PoolLock& lock) noexcept {
  mutex_.assert_held();
  if (status_.state() != RunState::shutdown && status_.state() != RunState::stop) return;
  if (!workers_.all_gone() || queue_.sweeping() || queue_.tombstones() != 0) return;
  if (queue_.tasks() > 0) return;
  // Pairs with release_termination().
  if ((holds_.fetch_or(holds_awaited, acquire) & ~holds_awaited) > 0) return;
  advance_to(RunState::tidying);
  {
    const Unlocked unlocked(lock);
    const Override cannot_wait_for_itself(ending_waits_for_this_thread, this);
    runner_.call_hook(options_.on_terminated);
  }
  advance_to(RunState::terminated);
  pool_.retain(static_cast<std::int64_t>(cancelled_));  // until now, self_ has stood in for these
  self_.reset();
}

void Lifecycle::release_termination() noexcept {
  // Pairs with terminate_if_done(), which either sees this hold gone or leaves the end to it.
  if (holds_.fetch_sub(1, release) != holds_awaited + 1) return;
  PoolLock lock(mutex_);
  terminate_if_done(lock);
}

bool Lifecycle::await_termination(Instant deadline) {
  refuse_own_thread("await_termination");
  const auto terminates_by = [this](Instant time) {
    PoolLock lock(mutex_);
    return termination_waiters_.wait_until(
        lock, time, [this] { return status_.state() == RunState::terminated; });
  };
  if (deadline != never) return terminates_by(deadline);
  PendingSet::Closer closer(drain_.pending());
  while (!terminates_by(closer.help())) continue;
  return true;
}

void Lifecycle::close() {
  shutdown(Pool::Children::accepted);
  if (is_own_thread() || abandoned_.load(relaxed)) return;
  // With nothing to do, its threads end sooner than this one could sleep and wake.
  Spinner().spin_until([this] { return status_.state() == RunState::terminated; }, 8);
  await_termination(never);
  workers_.join_last();
  drain_.pending().wait_while_advancing();  // coroutines that it has refused are unwinding
  wait_idle();                              // a timeout may be destroying a task's captures
}

// A thread that stands in for a worker is known only by its pool.
bool Lifecycle::is_own_thread() const noexcept {
  return ending_waits_for_this_thread == this || this_thread.pool == &pool_;
}

void Lifecycle::refuse_own_thread(const char* call) const {
  if (!is_own_thread()) return;
  throw std::logic_error("crewpool: " + std::string(call) + " on a thread of pool " +
                         in_quotes(options_.name) + " would wait for itself");
}

// ---- Cancelled jobs ----

void Lifecycle::job_stopped(QueuedJob& job, StateWord before) noexcept {
  const Ref<Pool> outlives_the_call(&pool_);  // counted late, by terminate_if_done()
  RemovedJobs removed;
  PoolLock lock(mutex_);
  queue_.add_tombstone();
  ++cancelled_;
  purge_and_unlock(lock, removed);
  const Override cannot_wait_for_itself(is_canceller, true);
  job.stop_body(before);
  cancels_ended_.fetch_add(1, release);  // pairs with wait_idle()
}

void Lifecycle::purge_and_unlock(PoolLock& lock, RemovedJobs& removed) noexcept {
  if (queue_.purge_if_due(lock, removed)) wake_draining_workers();
  terminate_if_done(lock);
  lock.unlock();
}

// ---- Rest and pauses ----

bool Lifecycle::at_rest() const noexcept {
  const SlotQueue::Counts counts = queue_.slots().counts();
  // A worker counts as active while it skips a tombstone, so none may be left for one to skip.
  const bool none_to_skip = counts.entries == 0 || counts.idle == 0 || status_.paused();
  return counts.entries <= queue_.tombstones() && counts.idle == workers_.live_or_starting() &&
         none_to_skip;
}

void Lifecycle::update() noexcept {
  mutex_.assert_held();
  if (!idle_waiters_.empty() && at_rest()) idle_waiters_.wake_all();
}

void Lifecycle::wait_idle() {
  refuse_own_thread("wait_idle");
  PoolLock lock(mutex_);
  for (Backoff backoff;;) {
    if (!at_rest()) idle_waiters_.wait(lock);
    // It polls, so that cancelling need not take the lock twice. Pairs with job_stopped().
    if (is_canceller || cancels_ended_.load(acquire) == cancelled_) return;
    const Unlocked unlocked(lock);
    backoff.pause();
  }
}

void Lifecycle::pause(Task on_quiet) {
  std::list<Task> calls;
  if (on_quiet) calls.push_back(std::move(on_quiet));
  PoolLock lock(mutex_);
  if (!status_.running()) return;
  status_.set_paused(true);
  queue_.slots().set_open(false);  // before counting the idle, so that later ones come for the lock
  on_quiet_.splice(on_quiet_.end(), calls);
  call_if_quiet(lock);
}

bool Lifecycle::call_if_quiet(PoolLock& lock) noexcept {
  mutex_.assert_held();
  if (on_quiet_.empty() || queue_.slots().counts().idle < workers_.live_or_starting()) return false;
  std::list<Task> calls;
  calls.swap(on_quiet_);
  const Unlocked unlocked(lock);
  for (; !calls.empty(); calls.pop_front()) runner_.run_bare(calls.front());
  return true;
}

void Lifecycle::resume() {
  std::list<Task> dropped;
  const PoolLock lock(mutex_);
  if (!status_.set_paused(false)) return;
  dropped.swap(on_quiet_);
  // The sleepers could not retire while tasks waited, so they sleep with no timeout.
  workers_.sleepers().wake_all();
  if (workers_.may_grow()) admission_.wake_blocked();  // a new thread may carry their task now
}

}  // namespace crewpool::detail
