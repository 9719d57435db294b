#include <crewpool/future/detail/current_task.hpp>
#include <crewpool/future/when_all.hpp>

#include <utility>

namespace crewpool::detail {

void Gather::begin(FutureList futures) noexcept {
  take_inputs(futures);
  notify();
}

void Gather::notify() noexcept {
  if (listen_to_next(has_result_ ? Role::until_finished : Role::until_settled)) return;
  Result result;
  bool all_finished = true;
  {
    const TaskScope gathering(this);
    if (!std::exchange(has_result_, true) && !settled()) result = store_result();
    for (Input& input : inputs_) {
      if (input.peek() == nullptr) continue;
      if (input.peek()->finished()) {
        input.take();
      } else {
        all_finished = false;
      }
    }
  }
  if (all_finished) {
    finish(std::move(result));
    return;
  }
  settle(std::move(result));
  next_ = 0;
  notify();
}

// False if there is none left to wait for.
bool Gather::listen_to_next(Role role) noexcept {
  for (; next_ < inputs_.size(); ++next_) {
    FutureState* input = inputs_[next_].peek();
    if (input != nullptr && input->try_listen(*this, role)) return true;
  }
  return false;
}

// An error says more than a cancellation, which it may well have caused.
Result Gather::store_result() noexcept {
  bool any_cancelled = false;
  for (const Input& input : inputs_) {
    if (input.peek()->outcome() == Outcome::failed) return input.peek()->take_result();
    any_cancelled = any_cancelled || input.peek()->outcome() == Outcome::cancelled;
  }
  return any_cancelled ? Outcome::cancelled : store_values();
}

void Gather::list_inputs(Inputs& inputs) {
  for (Input& input : inputs_) input.list_if_outstanding(*this, inputs);
}

}  // namespace crewpool::detail
