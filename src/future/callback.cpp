#include <crewpool/future/detail/callback.hpp>
#include <crewpool/future/detail/current_task.hpp>

#include <memory>
#include <utility>

#include "platform/spare_threads.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {
namespace {

// Destroys itself once it has made its call.
class ReadableCallback final : public Listener, public Recycled {
 public:
  ReadableCallback(FutureState& state, Task callback) noexcept
      : state_(another_ref(state)), callback_(std::move(callback)) {}

 private:
  void notify() noexcept override {
    const bool was_cancelled = state_->outcome() == Outcome::cancelled;
    if ((was_cancelled && !state_->finished()) || state_->holds_reader()) {
      return state_->listen(*this, Role::until_finished);
    }
    this_thread.keeps_time ? run_on_spare_thread([this] { call(); }) : call();
  }

  void call() noexcept {
    const SideWork after_the_settlers_own;
    const std::unique_ptr<ReadableCallback> self(this);
    callback_();
  }

  const Ref<FutureState> state_;
  Task callback_;
};

}  // namespace

void call_when_readable(FutureState& state, Task callback) {
  state.listen(*new ReadableCallback(state, std::move(callback)), Listener::Role::until_settled);
}

}  // namespace crewpool::detail
