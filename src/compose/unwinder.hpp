#pragma once

#include <crewpool/task/future_state.hpp>

#include <utility>

#include "task/announcer.hpp"

namespace crewpool::detail {

// Does what cancel_and_wait() does without holding a thread: it cancels a future, and goes on once
// every body that this found running has returned.
class Unwinder : private Listener {
 public:
  // With no input it just goes on.
  void unwind(Ref<FutureState> input) noexcept {
    input_ = std::move(input);
    Announcer::tell(*this);  // coroutines may await one another a million deep
  }

 protected:
  ~Unwinder() = default;
  virtual void on_unwound() noexcept = 0;

 private:
  void on_settled() noexcept final {
    if (input_) std::exchange(input_, {})->cancel(&still_running_);
    if (!still_running_.listen_for_a_body(*this)) on_unwound();
  }

  Ref<FutureState> input_;
  FutureStack still_running_;
};

}  // namespace crewpool::detail
