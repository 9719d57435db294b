#include <crewpool/future/detail/holding.hpp>
#include <crewpool/future/detail/wait.hpp>

#include <algorithm>
#include <optional>
#include <utility>

#include "future/blocked_wait.hpp"
#include "future/coroutine_start.hpp"
#include "future/graph.hpp"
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
  if (WaitHelper::may_help(state) && state.help() && done()) return;
  if (spin_briefly(done)) return;
  WaitHelper(state, event).help_until_reached();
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

// The wait is on a future that does nothing but pass its cancellation on.
class CancellableWait::Link : public Recycled {
 public:
  Link(CurrentTask& task, void (*cancel)(void*) noexcept, void* target)
      : stand_in_(new StandIn(cancel, target)), blocked(task, *stand_in_) {}
  ~Link() { end(); }

  void end() noexcept {
    if (std::exchange(has_ended_, true)) return;
    if (stand_in_->start()) {
      stand_in_->finish(Outcome::value);
    } else {
      wait_until(*stand_in_, never, Event::finished);
      stand_in_->unref();
    }
  }

 private:
  class StandIn final : public Holding<void> {
   public:
    StandIn(void (*call)(void*) noexcept, void* target) : cancel_(call), target_(target) {}

   private:
    void on_stop(StateWord before) noexcept override {
      if (before.ready()) cancel_(target_);
    }
    bool is_advancing() noexcept override { return true; }

    void (*const cancel_)(void*) noexcept;
    void* const target_;
  };

  const Ref<StandIn> stand_in_;
  bool has_ended_ = false;

 public:
  CancellingWait blocked;
};

CancellableWait::CancellableWait(void (*cancel)(void*) noexcept, void* target) noexcept {
  CurrentTask* task = CancellingWait::cancellable_task();
  try {
    if (task != nullptr) link_ = std::make_unique<Link>(*task, cancel, target);
  } catch (const std::bad_alloc&) {
    // The cancellation is left for the next wait.
  }
}

CancellableWait::~CancellableWait() = default;

bool CancellableWait::cancelled() const noexcept { return link_ && link_->blocked.was_cancelled(); }

bool CancellableWait::end() noexcept {
  if (link_) link_->end();
  return cancelled();
}

void CancellableWait::deliver() { link_->blocked.deliver(); }

}  // namespace crewpool::detail
