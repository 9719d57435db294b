#include <crewpool/compose/coroutine.hpp>
#include <crewpool/compose/promise.hpp>
#include <crewpool/schedule/scheduler.hpp>

#include "compose/unwinder.hpp"
#include "pool/pool.hpp"
#include "schedule/timetable.hpp"
#include "task/coroutine_start.hpp"
#include "task/make_error.hpp"

namespace crewpool {
namespace detail {

// Each acquire of progress_ pairs with the release that set the other flag.
void CoroutineState::end_body(std::coroutine_handle<> frame) noexcept {
  frame_ = frame;
  if (progress_.load(acquire) == 0) {
    if (resumed_by != nullptr) note_ending(Outcome::value);
    leave_thread();
    if (progress_.fetch_or(body_ended, acq_rel) == 0) return;
  }
  conclude();
}

// Here destroy() races with nothing, and GCC puts off its work until the call's own way out.
void CoroutineState::end_start() noexcept {
  progress_.load(relaxed) == body_ended ? on_start_confirmed() : remember_start(*this);
}

void CoroutineState::on_start_confirmed() noexcept {
  const Ref<FutureState> remembered(
      this_thread.started == this ? std::exchange(this_thread.started, nullptr) : nullptr);
  if (progress_.load(relaxed) & start_confirmed) return;
  const SideWork not_this_threads_task;
  if (progress_.fetch_or(start_confirmed, acq_rel) == body_ended) conclude();
}

// Destroys the frame and settles the future.
void CoroutineState::conclude() noexcept {
  enter_thread();
  frame_.destroy();
  const bool ends_a_task = resumed_by != nullptr;
  leave_for_good();
  if (ends_a_task) note_ending(Outcome::value);
  finish(result_);
}

void CoroutineState::abandon() noexcept {
  leave_for_good();
  finish(Outcome::cancelled);
}

void CoroutineState::leave_for_good() noexcept {
  const RunningBody cannot_wait_for_itself(this);  // from the destructor of a context value
  leave_thread();
  own_context_ = {};
  step_.take();
}

class Suspension::Resumption final : public Holding<void, Step> {
 public:
  Resumption(Suspension& awaiter, std::coroutine_handle<> frame) noexcept
      : awaiter_(awaiter), frame_(frame) {}

  // False if the coroutine should just go on. Takes over a reference, and the caller has another.
  bool suspend(FutureState* input, Pool* pool) {
    Ref<CoroutineState> coroutine;
    if (awaiter_.coroutine_ != nullptr) coroutine = another_ref(*awaiter_.coroutine_);
    const bool dressed = dress(pool, coroutine ? coroutine->own_context() : Context::current());
    pool_ = pool;
    const Override guard(suspending, this);
    if (!dressed) {
      unwind_if_second();
      return suspending != nullptr;
    }

    const bool leaves = input == nullptr && pool != this_thread.home;
    const auto outlives_the_hop = leaves ? another_ref(*pool) : Ref<Pool>();
    aim_at(input != nullptr ? another_ref(*input) : Ref<FutureState>(), pool);
    if (coroutine && !coroutine->suspend_on(another_ref<FutureState>(*this))) cancel();
    // From here on, a canceller may resume the frame, and go on to destroy the pool.
    unwind_if_second();
    start(pool);
    return suspending != nullptr;
  }

 private:
  struct Cancellation final : Unwinder {
    void on_unwound() noexcept override { std::exchange(step, {})->resume(); }
    Ref<Resumption> step;
  };

  // False, giving up a reference, if the decorator threw or dropped it.
  bool dress(Pool* pool, Context context) noexcept {
    JobRef abandoned(*this, JobRef::Stage::loose);
    const ContextSwap its_own(std::move(context));
    try {
      dress_for(pool);
    } catch (...) {
      awaiter_.refusal_ = caught();
    }
    if (awaiter_.refusal_ || settled()) return false;
    abandoned.detach();
    return true;
  }

  bool runs_after(Outcome /*input*/) const noexcept override { return true; }
  Outcome store_result_from(FutureState& /*source*/) noexcept override {
    return Outcome::cancelled;
  }
  void list_inputs(Inputs& inputs, Purpose purpose) override {
    if (purpose == Purpose::block) Step::list_inputs(inputs, purpose);
  }

  void perform() noexcept override {
    if (suspending != this && awaiter_.coroutine_ != nullptr)
      awaiter_.coroutine_->resumed_by = pool_;
    resume();
    // A coroutine that has concluded has noted the ending itself.
    const Host* host = this_thread.host;
    if (host != nullptr && host->ending.load(relaxed) == Host::Ending::none)
      note_ending(Outcome::value);
    finish(Outcome::value);
  }

  void on_refusal() noexcept override { refused_.store(true, relaxed); }

  void drop_body() noexcept override { unwind_if_second(); }

  // A decorator may have any thread drop the step, before or after suspend() lets go of the frame.
  void unwind_if_second() noexcept {
    if (!called_once_.exchange(true, acq_rel)) return;  // pairs with the other call
    // Nobody asked for this, so it must not pass for a cancellation, which is silent.
    if (refused_.load(relaxed)) {
      awaiter_.refusal_ =
          make_error<Rejected>("crewpool: a pool had no thread on which to resume a coroutine");
    }
    awaiter_.dropped_ = true;
    cancellation_.step = another_ref(*this);
    cancellation_.unwind(awaiter_.input_ ? another_ref(*awaiter_.input_) : Ref<FutureState>());
  }

  void resume() noexcept {
    drop_input();
    if (suspending == this) {
      suspending = nullptr;
      return;
    }
    const RunningBody body(awaiter_.coroutine_, RunningBody::is_whole_task(this));
    frame_.resume();
  }

  // Set while this thread is inside a step's suspend(), and cleared to say "just go on". To resume
  // from there instead would nest, and a loop on a closed pool would overflow the stack.
  static inline constinit thread_local const Resumption* suspending = nullptr;

  Suspension& awaiter_;
  std::coroutine_handle<> frame_;
  const Pool* pool_ = nullptr;
  Atomic<bool> called_once_{false};
  Atomic<bool> refused_{false};  // relaxed: a canceller that races may see either value
  Cancellation cancellation_;
};

Suspension::Suspension(ThreadPool& pool) : pool_(PoolAccess::pool(pool).get()) {}

Suspension::Suspension(FutureBase& future)
    : input_(FutureAccess::take_state(future)), pool_(static_cast<Pool*>(this_thread.home)) {}

// It goes on inside the timer's own run, so that a ManualClock waits for it.
Suspension::Suspension(Scheduler& scheduler, Deadline time)
    : pool_if_late_(&SchedulerAccess::timetable(scheduler)->pool()) {
  Future<void> alarm;
  try {
    alarm = scheduler.schedule_at(time, [] {});
  } catch (const Rejected&) {
    alarm = Promise<void>().get_future();
  }
  input_ = FutureAccess::take_state(alarm);
}

bool Suspension::suspend(std::coroutine_handle<> frame) try {
  const auto suspend_until = [&](FutureState* input, Pool* pool) {
    return Ref(new Resumption(*this, frame))->suspend(input, pool);
  };
  if (suspend_until(input_.get(), pool_)) return true;
  const bool late = pool_if_late_ != nullptr && !dropped_ && input_->outcome() == Outcome::value;
  return late && suspend_until(nullptr, pool_if_late_);
} catch (const std::bad_alloc&) {
  if (input_) input_->cancel_and_wait();  // it may be using the locals that this is about to unwind
  throw;
}

bool Suspension::is_needless_for(CoroutineState& coroutine) noexcept {
  set_coroutine(coroutine);
  return coroutine.resumed_by == pool_ && pool_->would_run_a_child_next();
}

void Suspension::throw_if_cancelled() const {
  if (refusal_) std::rethrow_exception(refusal_);
  if (dropped_ || (coroutine_ != nullptr && coroutine_->settled())) {
    throw Cancelled("crewpool: the coroutine was cancelled, or what it waited on was shut down");
  }
}

void SleepAwaiter::await_resume() const {
  throw_if_cancelled();
  if (input().outcome() != Outcome::value) throw Cancelled("crewpool: the scheduler was shut down");
}

}  // namespace detail

detail::SleepAwaiter sleep_for(Scheduler& scheduler, Duration delay) {
  return {scheduler, detail::later_by(scheduler.now(), delay)};
}

}  // namespace crewpool
