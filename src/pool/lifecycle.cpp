// Run states, pausing, and waiting for either.
//
//   running  -> shutdown    shutdown() or close()
//   running  -> stop        shutdown_now(), which may also follow shutdown
//   shutdown -> tidying     no thread is left and the queue is empty; the same from stop
//   tidying  -> terminated  on_terminated has returned

#include <stdexcept>
#include <string>

#include "pool/pool.hpp"
#include "task/quotes.hpp"

namespace crewpool::detail {

void Pool::advance_to(RunState state) noexcept {
  if (state <= this->state()) return;
  state_.store(state, release);  // pairs with state()
  // Admission and shutdown meet in the tail word: a task either claimed its slot before this, and
  // is counted in the queue, or finds no lease and reads the new state under the lock.
  queue_.end_lease();
  paused_.store(false, relaxed);
  sleepers_.wake_all();
  blocked_.wake_all();
  watchers_.wake_all();
}

void Pool::shutdown(Children children) {
  std::list<Task> dropped;
  Lock lock(*this);
  if (state() == RunState::running || children == Children::refused) children_ = children;
  dropped.swap(on_quiet_);
  advance_to(RunState::shutdown);
  sleepers_.wake_all();
  terminate_if_done(lock);
}

std::vector<Task> Pool::shutdown_now() {
  std::vector<Task> tasks;
  Remains remains;
  std::list<Task> dropped;
  Lock lock(*this);
  queue_.end_lease();
  tasks.reserve(static_cast<std::size_t>(queue_.census().entries));  // nothing below can throw
  dropped.swap(on_quiet_);
  advance_to(RunState::stop);
  {
    const Unlocked unlocked(lock);
    stop_.request_stop();
  }
  drain(lock, tasks, remains);
  terminate_if_done(lock);
  return tasks;
}

// Releases the lock meanwhile, if it terminates. The caller holds a reference to the pool.
void Pool::terminate_if_done(Lock& lock) noexcept {
  if (state() != RunState::shutdown && state() != RunState::stop) return;
  if (threads_or_starting() + leaving_ > 0 || sweeping_ || tombstones_ != 0) return;
  if (queue_.census().entries > 0) return;
  // Pairs with the release in dress_unless_shut_down().
  if ((decorating_.fetch_or(decorators_awaited, acquire) & ~decorators_awaited) > 0) return;
  advance_to(RunState::tidying);
  {
    const Unlocked unlocked(lock);
    const Override cannot_wait_for_itself(crew_of_this_thread, this);
    call_hook(options_.on_terminated);
  }
  advance_to(RunState::terminated);
  retain(static_cast<std::int64_t>(totals_.cancelled));  // until now, self_ has stood in for these
  self_.reset();
}

bool Pool::await_termination(Instant deadline) {
  refuse_own_thread("await_termination");
  Lock lock(*this);
  return watchers_.wait_until(lock, deadline, [this] { return state() == RunState::terminated; });
}

void Pool::close() {
  shutdown(Children::accepted);
  if (is_own_thread()) return;
  // With nothing to do, its threads end sooner than this one could sleep and wake.
  Spinner().spin_until([this] { return state() == RunState::terminated; }, 8);
  await_termination(never);
  join_all();
}

void Pool::wait_idle() {
  refuse_own_thread("wait_idle");
  Lock lock(*this);
  for (Backoff backoff;;) {
    if (!at_rest()) idle_waiters_.wait(lock);
    // It polls, so that cancelling need not take the lock twice. Pairs with job_cancelled().
    if (is_canceller || cancels_ended_.load(acquire) == totals_.cancelled) return;
    const Unlocked unlocked(lock);
    backoff.pause();
  }
}

void Pool::refuse_own_thread(const char* call) const {
  if (!is_own_thread()) return;
  throw std::logic_error("crewpool: " + std::string(call) + " on a thread of pool " +
                         in_quotes(name()) + " would wait for itself");
}

void Pool::pause(Task on_quiet) {
  std::list<Task> calls;
  if (on_quiet) calls.push_back(std::move(on_quiet));
  Lock lock(*this);
  if (state() != RunState::running) return;
  paused_.store(true, relaxed);
  queue_.set_open(false);  // before counting the idle, so that later ones come for the lock
  on_quiet_.splice(on_quiet_.end(), calls);
  call_if_quiet(lock);
}

// Returns whether it released the lock.
bool Pool::call_if_quiet(Lock& lock) noexcept {
  if (on_quiet_.empty() || queue_.census().idle < threads_or_starting()) return false;
  std::list<Task> calls;
  calls.swap(on_quiet_);
  const Unlocked unlocked(lock);
  for (; !calls.empty(); calls.pop_front()) run_bare(calls.front());
  return true;
}

void Pool::resume() {
  std::list<Task> dropped;
  Lock lock(*this);
  if (!paused_.exchange(false, relaxed)) return;
  dropped.swap(on_quiet_);
  sleepers_.wake_all();  // they could not retire while tasks waited, so they have no timeout
  if (threads_ < limits_.max) blocked_.wake_all();  // a new thread may carry their task now
  provide_for_thieves(lock);
}

}  // namespace crewpool::detail
