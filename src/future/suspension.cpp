#include <crewpool/future/detail/step.hpp>
#include <crewpool/future/detail/suspension.hpp>
#include <crewpool/platform/override.hpp>

#include <utility>

#include "future/places.hpp"
#include "platform/spare_threads.hpp"
#include "task/make_error.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {
namespace {

std::exception_ptr executor_has_ended() noexcept {
  return make_error<UnaskedCancellation>("crewpool: a coroutine's executor has ended");
}

}  // namespace

class Suspension::Resumption final : public Holding<void, Step> {
 public:
  Resumption(Suspension& awaiter, std::coroutine_handle<> frame,
             Ref<ExecutorHooks> executor) noexcept
      : Holding(std::move(executor)), awaiter_(awaiter), frame_(frame) {}

  // Takes over both references, also when it throws. The frame may be gone when it returns.
  void suspend() {
    Ref<FutureState> self(this);
    CoroutineState* coroutine = awaiter_.coroutine_;
    FutureState* input = awaiter_.input_.get();
    {
      const ContextSwap its_own(coroutine != nullptr ? coroutine->own_context()
                                                     : Context::current());
      decorate();
      if (input != nullptr) {
        set_input(another_ref(*input),
                  awaiter_.cancellable_ ? Input::cancellable : Input::shielded);
      }
      if (coroutine != nullptr) coroutine->suspend_on(std::move(self));
      if (input != nullptr) {
        if (coroutine != nullptr && awaiter_.cancellable_ && coroutine->settled()) input->cancel();
        break_cycles_through(*input);
      }
    }
    start_waiting();
  }

 private:
  bool runs_after(Outcome /*input*/) const noexcept override { return true; }
  void drop_body() noexcept override {}

  void notify() noexcept override {
    FutureState* input = input_.peek();
    // The awaited bodies may be using the locals that a cancellation is about to unwind.
    if (input != nullptr && !input->finished() &&
        (settled() || awaiter_.is_cancelled() || input->holds_reader())) {
      input_.await(*this, another_ref(*input), Input::until_finished);
      return input->listen(*this, Role::until_finished);
    }
    if (input != nullptr && this_thread.woken != nullptr)
      waited_for_ = Pending(*this_thread.woken, *this);
    Step::notify();
  }

  void perform(CurrentTask& task) noexcept override {
    const Pending waited_for = std::move(waited_for_);
    CoroutineState* coroutine = awaiter_.coroutine_;
    ExecutorHooks* executor = executor_.get();
    if (coroutine != nullptr) {
      if (!awaiter_.input_ && coroutine->executor() != executor)
        coroutine->move_to(another_ref(*executor));
      const bool is_own = executor == coroutine->executor();
      coroutine->resumer = {is_own ? executor : nullptr, waited_for.shared_set()};
      coroutine->task().is_whole_task = task.is_whole_task && this_thread.context == nullptr;
      executor = coroutine->executor();
    }
    {
      const Override as_its_own(this_thread.executor,
                                executor != nullptr ? this_thread.executor : nullptr);
      resume();
    }
    // A coroutine that has concluded has noted the ending itself.
    const Runner* runner = this_thread.runner;
    if (runner != nullptr && runner->ending.load(relaxed) == Runner::Ending::none) {
      note_ending(*this, Outcome::value);
    }
    finish(Outcome::value);
  }

  void resume() noexcept {
    if (input_.peek() != nullptr) input_.take();
    frame_.resume();
  }

  // Called only if the step was refused or dropped. Its pool's destructor waits for unwind().
  void end(Result&& result) noexcept override {
    result.dismiss();
    awaiter_.error_ = std::exchange(result, {}).error();
    if (executor_) unwinding_ = Pending(executor_->pending(), *this);
    run_on_spare_thread([this] { unwind(); });
  }

  void unwind() noexcept {
    const Pending waited_for = std::move(waited_for_);
    const Pending by_its_pool = std::move(unwinding_);
    const TaskScope unwinding(this);
    Runner for_its_errors{{}, executor_ ? executor_->errors() : nullptr};
    const Override as_runner(this_thread.runner, &for_its_errors);
    std::exception_ptr error = std::move(awaiter_.error_);
    const bool has_ended = executor_ && executor_->has_ended();
    if (!error) {
      error = make_error<Cancelled>("crewpool: a coroutine's resumption was dropped");
    } else if (has_ended && executor_->is_library_executor()) {
      error = executor_has_ended();
    }
    CoroutineState* coroutine = awaiter_.coroutine_;
    if (coroutine != nullptr) {
      coroutine->move_to({});
      coroutine->resumer.woken = waited_for.shared_set();
    }
    if (!has_ended) {
      awaiter_.error_ = std::move(error);
      resume();
    } else if (!awaiter_.refuse(frame_, executor_->identity(), std::move(error))) {
      resume();
    }
    finish(Outcome::cancelled);
  }

  Suspension& awaiter_;
  const std::coroutine_handle<> frame_;
  Pending waited_for_;  // by a clock or a scheduler that woke it
  Pending unwinding_;
};

bool Suspension::await_input(std::coroutine_handle<> frame, ExecutorHooks* otherwise) try {
  ExecutorHooks* own = coroutine_ != nullptr ? coroutine_->executor() : this_thread.executor;
  if (own == nullptr) own = otherwise;
  suspend(frame, own != nullptr ? own->share() : Ref<ExecutorHooks>());
  return true;
} catch (...) {
  cancel_and_wait(*input_);  // it may be using the locals that this is about to unwind
  throw;
}

bool Suspension::move_to(std::coroutine_handle<> frame, Ref<ExecutorHooks> executor) {
  // The thread's context is no longer the coroutine's, which knows the places that it holds.
  if (coroutine_ != nullptr) {
    const ContextSwap its_own(coroutine_->own_context());
    if (auto place = place_held_on(executor->identity())) executor = std::move(place);
  }
  const bool comes_back = coroutine_ != nullptr && coroutine_->origin() == executor->identity();
  if (!comes_back && !executor->takes_new_steps()) {
    return refuse(frame, executor->identity(), executor_has_ended());
  }
  suspend(frame, std::move(executor));
  return true;
}

void Suspension::suspend(std::coroutine_handle<> frame, Ref<ExecutorHooks> executor) {
  begin_wait();
  (new Resumption(*this, frame, std::move(executor)))->suspend();
}

bool Suspension::refuse(std::coroutine_handle<> frame, const void* by,
                        std::exception_ptr error) noexcept {
  if (coroutine_ == nullptr || !coroutine_->note_refusal(by)) {
    error_ = std::move(error);
    return false;
  }
  Result result = Result::of(std::move(error));
  if (coroutine_->settled()) result.dismiss();
  coroutine_->destroy(frame, std::move(result));
  return true;
}

void Suspension::throw_why() const {
  if (!is_cancelled()) std::rethrow_exception(error_);
  coroutine_->task().cancellable = false;
  throw Cancelled("crewpool: the coroutine was cancelled");
}

}  // namespace crewpool::detail
