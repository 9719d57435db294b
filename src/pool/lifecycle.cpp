// Run states, pausing, and waiting for either.
//
//   running  -> shutdown    shutdown() or close()
//   running  -> stop        shutdown_now(), which may also follow shutdown
//   shutdown -> tidying     it has drained, and no thread is left; the same from stop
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
  set_paused(false);
  sleepers_.wake_all();
  blocked_.wake_all();
  watchers_.wake_all();
}

void Pool::set_paused(bool paused) noexcept {
  if (paused_.exchange(paused, relaxed) != paused) paused_entry_.set(paused);
}

void Pool::shutdown(Drain::Children children) {
  std::list<Task> dropped;
  Lock lock(*this);
  if (state() == RunState::running || children == Drain::Children::refused) {
    drain_.set_children(children);
  }
  dropped.swap(on_quiet_);
  advance_to(RunState::shutdown);
  sleepers_.wake_all();
  // It takes a worker to find out when the drain is over.
  if (state() == RunState::shutdown && threads_or_starting() == 0 && !drain_.is_over()) {
    if (group() != nullptr || !pending().empty()) start_idle_worker(lock);
    if (threads_or_starting() == 0) drain_.end();
  }
  terminate_if_done(lock);
}

void Pool::set_group(const ShutdownGroup* group) noexcept {
  const Lock lock(*this);
  drain_.set_group(group);
  sleepers_.wake_all();
}

std::optional<std::uint64_t> Pool::admissions_if_quiet() {
  Lock lock(*this);
  if (!at_rest()) return std::nullopt;
  const std::uint64_t admissions = drain_.admissions();
  lock.unlock();
  if (pending().look(PendingSet::Look::help).any_advancing) return std::nullopt;
  return admissions;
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
  // Pairs with the release in while_decorator_lasts().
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
  const auto terminates_by = [this](Instant time) {
    Lock lock(*this);
    return watchers_.wait_until(lock, time, [this] { return state() == RunState::terminated; });
  };
  if (deadline != never) return terminates_by(deadline);
  PendingSet::Closer closer(pending());
  while (!terminates_by(closer.help())) continue;
  return true;
}

void Pool::close() {
  shutdown(Drain::Children::accepted);
  if (is_own_thread() || abandoned_.load(relaxed)) return;
  // With nothing to do, its threads end sooner than this one could sleep and wake.
  Spinner().spin_until([this] { return state() == RunState::terminated; }, 8);
  await_termination(never);
  join_all();
  pending().wait_while_advancing();  // coroutines that it has refused are unwinding
  wait_idle();                       // a timeout may be destroying a task's captures
}

void Pool::wait_idle() {
  refuse_own_thread("wait_idle");
  Lock lock(*this);
  for (Backoff backoff;;) {
    if (!at_rest()) idle_waiters_.wait(lock);
    // It polls, so that cancelling need not take the lock twice. Pairs with job_stopped().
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
  set_paused(true);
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
  if (!paused()) return;
  set_paused(false);
  dropped.swap(on_quiet_);
  sleepers_.wake_all();  // they could not retire while tasks waited, so they have no timeout
  if (threads_ < limits_.max) blocked_.wake_all();  // a new thread may carry their task now
  provide_for_thieves(lock);
}

}  // namespace crewpool::detail
