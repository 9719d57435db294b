// Waiting for a future.

#include <crewpool/task/future_state.hpp>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "platform/os.hpp"
#include "platform/spin.hpp"
#include "task/announcer.hpp"
#include "task/bell.hpp"
#include "task/coroutine_start.hpp"
#include "task/frontier.hpp"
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

}  // namespace

void FutureState::refuse_if_inherited() const {
  if (fork_generation_ == os::fork_generation) return;
  throw std::logic_error("crewpool: a future inherited through fork() can never settle");
}

// The sleeper announces itself, then checks `done`; whoever changes the answer then clears the
// announcement and wakes it. Both write the word, so one of the two sees the other.
template <class Done>
bool FutureState::sleep_until(Instant deadline, Done done, std::uint32_t flags) {
  refuse_if_inherited();
  Announcer::tell_postponed();
  const Instant start = now();
  for (bool in_time = true; in_time;) {
    const std::uint32_t word = word_.fetch_or(flags, relaxed) | flags;  // `done` acquires it next
    if (done()) break;
    in_time = os::wait(word_, word, deadline);
  }
  future_spinner.slept_since(start);
  return done();
}

void FutureState::wait() {
  if (settled()) {
    ++results_found_ready;
    return;
  }
  detail::confirm_start();
  if (this_thread.home != nullptr) return wait_as_worker();
  let_worker_get_ahead();
  wait_until(never);
}

bool FutureState::wait_until(Instant deadline) {
  const auto done = [this] { return settled(); };
  detail::confirm_start();
  if (deadline == long_ago) return done();
  return future_spinner.spin_until(done) || sleep_until(deadline, done);
}

void FutureState::wait_as_worker() {
  refuse_if_inherited();
  if (help() && settled()) return;
  Frontier frontier([this] { return settled(); });
  frontier.aim_at(another_ref(*this));
  const auto advances = [&] { return frontier.advance(); };
  while (!settled()) {
    if (advances()) continue;
    const Ref<FutureState> step = frontier.only_step();
    // Relaxed: in sleep_until() it follows this thread's own write to the word.
    const auto needs_bell = [&] { return (step->word_.load(relaxed) & watched) != 0; };
    if (step && !needs_bell()) {
      const auto stirs = [&] { return advances() || needs_bell(); };
      if (!future_spinner.spin_until(advances))
        step->sleep_until(never, stirs, slept_on | helper_sleeps);
    } else if (!future_spinner.spin_until([this] { return settled(); })) {
      const Instant start = now();
      frontier.advance_or_sleep();
      future_spinner.slept_since(start);
    }
  }
}

void FutureState::rouse_sleepers() noexcept {
  // To clear the flag is not enough: a second worker could set it again before the first has gone
  // to sleep on the old word. So `watched` is set and stays, and workers use the Bell from then on.
  const std::uint32_t before =
      update([](std::uint32_t) { return true; },
             [](std::uint32_t word) {
               return word & helper_sleeps ? (word ^ helper_sleeps) | watched : word;
             });
  // Threads that are not workers could do nothing, and sleep on.
  wake(&word_, before & helper_sleeps ? before : before & watched);
}

void FutureState::wake(const os::Word* address, std::uint32_t before) noexcept {
  if (before & slept_on) os::wake(address);
  if (before & watched) Bell::ring();
}

void FutureState::wait_for_body() {
  const auto returned = [this] { return !has_any(running | cancelling); };
  detail::confirm_start();
  if (RunningBody::belongs_to(this) || runs_here()) {
    // It cannot wait for itself, nor for a canceller, which may be this thread or waiting for it.
    if (has_any(cancelling)) return;
  } else if (!future_spinner.spin_until(returned)) {
    sleep_until(never, returned);
  }
  if (const FutureStack* inputs = stragglers()) inputs->wait_for_bodies();
}

}  // namespace crewpool::detail
