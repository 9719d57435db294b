// Waiting for a future.

#include <crewpool/task/future_state.hpp>

#include <stdexcept>

#include "platform/os.hpp"
#include "platform/spin.hpp"
#include "task/announcer.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {
namespace {

constinit thread_local Spinner spinner;

}  // namespace

void FutureState::refuse_if_inherited() const {
  if (fork_generation_ == os::fork_generation) return;
  throw std::logic_error("crewpool: a future inherited through fork() can never settle");
}

// The sleeper announces itself, then checks `done`; whoever changes the answer then clears the
// announcement and wakes it. Both write the word, so one of the two sees the other.
template <class Done>
bool FutureState::sleep_until(Instant deadline, Done done) {
  refuse_if_inherited();
  Announcer::tell_postponed();
  const Instant start = now();
  for (bool in_time = true; in_time;) {
    const std::uint32_t word = word_.fetch_or(sleepers, acq_rel) | sleepers;
    if (done()) break;
    in_time = os::wait(word_, word, deadline);
  }
  spinner.slept_since(start);
  return done();
}

void FutureState::wait() {
  if (settled()) return;
  if (this_thread.home != nullptr) return wait_as_worker();
  wait_until(never);
}

bool FutureState::wait_until(Instant deadline) {
  const auto done = [this] { return settled(); };
  if (deadline == long_ago) return done();
  return spinner.spin_until(done) || sleep_until(deadline, done);
}

// A worker that merely slept could be the one thread able to run what it waits for. So it follows
// the future to the step that holds it up, and runs that step itself if it is queued in its pool.
void FutureState::wait_as_worker() {
  refuse_if_inherited();
  if (help() && settled()) return;
  List path;
  path.push_back(another_ref(*this));
  while (!settled()) {
    FutureState& step = *path.back();
    const std::size_t length = path.size();
    const auto can_go_on = [&] {
      if (step.settled() || step.help()) return true;
      if (path.size() == length) step.list_inputs(path, Purpose::block);
      return path.size() > length;
    };
    if (step.settled()) {
      if (length > 1) path.pop_back();
    } else if (!spinner.spin_until(can_go_on)) {
      step.sleep_until(never, can_go_on);
    }
  }
}

bool FutureState::help_along() {
  if (help()) return true;
  List inputs;
  for (list_inputs(inputs, Purpose::block); !inputs.empty();) {
    const Ref<FutureState> input = std::move(inputs.back());
    inputs.pop_back();
    if (input->help()) return true;
    input->list_inputs(inputs, Purpose::block);
  }
  return false;
}

bool FutureState::cancel_and_wait() {
  const Ref<FutureState> held = another_ref(*this);  // the task's captures may own the future
  List still_running;
  const bool settled_it = cancel(&still_running);
  wait_for_body();
  for (const Ref<FutureState>& input : still_running) input->wait_for_body();
  return settled_it;
}

void FutureState::rouse_sleepers() noexcept {
  if (word_.fetch_and(~sleepers, acq_rel) & sleepers) os::wake(&word_);  // pairs with sleep_until()
}

void FutureState::wait_for_body() {
  for (const RunningBody* body = this_thread.running; body != nullptr; body = body->outer) {
    if (body->state == this) return;  // it would wait for itself
  }
  // Pairs with the release in finish().
  const auto returned = [this] { return (word_.load(acquire) & running) == 0; };
  if (!spinner.spin_until(returned)) sleep_until(never, returned);
}

}  // namespace crewpool::detail
