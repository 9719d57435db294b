#include <crewpool/future/detail/holding.hpp>
#include <crewpool/future/detail/wait.hpp>

#include <algorithm>
#include <optional>
#include <utility>

#include "future/blocked_wait.hpp"
#include "future/coroutine_start.hpp"
#include "future/graph_search.hpp"
#include "future/places.hpp"
#include "future/trampoline.hpp"
#include "future/wait_helper.hpp"
#include "platform/os.hpp"
#include "platform/spin.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {
namespace {

constinit thread_local Spinner future_spinner;

// A thread that reads a batch of results catches up with their worker again and again, and each
// look takes from the worker the line that it is about to write. So it lets the worker get ahead.
constinit thread_local unsigned results_found_ready = 0;

void let_worker_get_ahead() noexcept {
  constexpr unsigned most_pauses = 64;
  const unsigned pauses = std::min(8 * std::exchange(results_found_ready, 0), most_pauses);
  if (spinning_can_help()) relax(pauses);
}

void wait_as_worker(FutureState& state, Event event) {
  const auto done = [&] { return state.word().reached(event); };
  state.refuse_if_inherited();
  if (state.try_help() && done()) return;
  if (spin_briefly(done)) return;
  WaitHelper(state, event).help_until_reached();
}

// Whether `state` cannot finish before some code that the calling thread is in the middle of.
bool depends_on_this_thread(FutureState& state) {
  if (this_thread.task == nullptr) return false;
  GraphSearch search;
  search.add(another_ref(state), Event::finished);
  while (const Ref<FutureState> next = search.next().state) {
    if (next->finished()) continue;
    if (this_thread.task->is_within(*next)) return true;
    search.expand(*next);
  }
  return false;
}

// A thread never waits for itself.
void wait_for_bodies(FutureState& state) {
  if (!state.finished() && !depends_on_this_thread(state)) wait(state, Event::finished);
}

[[gnu::noinline]] void wait_cancellably(FutureState& state) {
  CurrentTask* task = state.settled() ? nullptr : CancellingWait::cancellable_task();
  if (task == nullptr) {
    wait(state);
  } else {
    CancellingWait blocked(*task, state);
    wait(state);
    if (blocked.was_cancelled()) {
      wait_for_bodies(state);
      blocked.deliver();
    }
  }
  if (state.holds_reader()) [[unlikely]] {
    wait_for_bodies(state);
  }
}

}  // namespace

bool wait_until(FutureState& state, Instant deadline, Event event) {
  const auto done = [&] { return state.word().reached(event); };
  confirm_start();
  if (deadline == long_ago) return done();
  if (future_spinner.spin_until(done)) return true;
  state.refuse_if_inherited();
  Trampoline::notify_postponed();
  const Instant start = now();
  // The sleeper sets a flag and then looks. Whoever changes the answer clears the flag and wakes
  // it. Both write the word, so one of the two sees the other.
  for (bool in_time = true; in_time;) {
    std::uint32_t expected = 0;
    const os::Word& word = state.prepare_to_sleep(expected);
    if (done()) break;
    in_time = os::wait(word, expected, deadline);
  }
  future_spinner.slept_since(start);
  return done();
}

void wait(FutureState& state, Event event) {
  if (state.word().reached(event)) {
    ++results_found_ready;
    return;
  }
  confirm_start();
  // The holder of a place may be waiting for this task, and must be able to see what for.
  std::optional<BlockedWait> edge;
  if (is_under_a_place() && this_thread.task != nullptr && this_thread.task->state != nullptr) {
    edge.emplace(*this_thread.task->state, state);
  }
  break_cycles_through(state);
  if (this_thread.pool != nullptr) return wait_as_worker(state, event);
  let_worker_get_ahead();
  wait_until(state, never, event);
}

void wait_or_be_cancelled(FutureState& state) {
  if (state.outcome() != Outcome::value) return wait_cancellably(state);
  ++results_found_ready;
}

bool cancel_and_wait(FutureState& state) {
  const Ref<FutureState> held = another_ref(state);  // the task's captures may own the future
  const bool settled_it = state.cancel();
  wait_for_bodies(state);
  return settled_it;
}

// The future that the task is blocked on. It does nothing but pass its cancellation on.
class CancellableWait::Proxy final : public Holding<void> {
 public:
  Proxy(Cancel call, const void* target) noexcept : cancel_(call), target_(target) {}

  // Finishes it, or waits until its canceller has. Either way the work gives up its reference.
  void close() noexcept {
    if (std::exchange(is_closed_, true)) return;
    if (start()) {
      finish(Outcome::value);
    } else {
      wait_until(*this, never, Event::finished);
      unref();
    }
  }

  std::optional<CancellingWait> blocked;  // only the waiting thread touches it

 private:
  void on_stop(StateWord before) noexcept override {
    if (before.ready()) cancel_(target_);
  }
  bool is_advancing() noexcept override { return true; }

  const Cancel cancel_;
  const void* const target_;
  bool is_closed_ = false;
};

CancellableWait::CancellableWait(Cancel cancel, const void* target) noexcept {
  CurrentTask* task = CancellingWait::cancellable_task();
  if (task == nullptr) return;
  try {
    proxy_ = Ref(new Proxy(cancel, target));
    proxy_->blocked.emplace(*task, *proxy_);
  } catch (const std::bad_alloc&) {
    // The cancellation is left for the next wait.
  }
}

CancellableWait::~CancellableWait() {
  if (!proxy_) return;
  proxy_->close();
  proxy_->blocked.reset();
}

bool CancellableWait::cancelled() const noexcept {
  return proxy_ && proxy_->blocked->was_cancelled();
}

bool CancellableWait::end() noexcept {
  if (proxy_) proxy_->close();
  return cancelled();
}

void CancellableWait::deliver() { proxy_->blocked->deliver(); }

}  // namespace crewpool::detail
