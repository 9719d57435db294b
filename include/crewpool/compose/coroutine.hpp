#pragma once

// A coroutine that returns a Future starts at once, on its caller. Its frame is destroyed before
// the future settles, and its ContextLocal values go wherever it goes.
//
// Each suspension on one of the awaitables below is a Step whose body resumes the coroutine. A step
// that is cancelled or dropped resumes it too, to throw Cancelled, so no frame is left behind. That
// waits until the awaited task has returned, since it may be using the frame's locals.

#include <crewpool/compose/step.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/schedule/time.hpp>

#include <concepts>
#include <coroutine>
#include <exception>
#include <thread>
#include <type_traits>
#include <utility>

namespace crewpool {
namespace detail {

// GCC keeps a plain count in the frame, which the starting call updates on its way out, and so does
// destroy(). No hook follows that update, so a frame is destroyed only by the starting call itself,
// or once something proves that call over: a use of the future, or the starting thread's next wait,
// task, coroutine or end. Whichever comes second, that proof or the body's end, destroys it.
class CREWPOOL_API CoroutineState : public FutureState {
 public:
  // The coroutine leaves and enters threads that have contexts of their own. Either call may be
  // repeated.
  void leave_thread() noexcept {
    resumed_by = nullptr;
    if (is_away()) return;
    thread_.store({}, relaxed);
    own_context_ = std::move(threads_context_).install();
  }
  void enter_thread() noexcept {
    if (!is_away()) return;
    thread_.store(std::this_thread::get_id(), relaxed);
    threads_context_ = std::move(own_context_).install();
  }
  // While it has left its thread.
  Context own_context() const noexcept { return own_context_; }

  // False if it has been cancelled, and the caller must cancel the step.
  bool suspend_on(Ref<FutureState> step) noexcept { return step_.await(*this, std::move(step)); }
  void store_current_exception() noexcept { result_ = store_error(caught()); }
  // The body has ended. Gives up a reference.
  void end_body(std::coroutine_handle<> frame) noexcept;
  // The starting call is about to return.
  void end_start() noexcept;
  // Another library is destroying the suspended frame, and only its parameters are left. Gives up a
  // reference.
  void abandon() noexcept;

  // The pool whose task it is now, with nobody's code below it. Its own thread's alone.
  const Pool* resumed_by = nullptr;

 protected:
  CoroutineState() noexcept
      : FutureState(/*is_coroutine=*/true), threads_context_(Context::current()) {
    claim();
  }

  Outcome result_ = Outcome::value;

 private:
  static constexpr std::uint8_t start_confirmed = 1;
  static constexpr std::uint8_t body_ended = 2;

  void on_start_confirmed() noexcept override;
  void conclude() noexcept;
  bool is_away() const noexcept { return thread_.load(relaxed) == std::thread::id(); }
  void leave_for_good() noexcept;
  void list_inputs(Inputs& inputs, Purpose /*purpose*/) override { step_.add_if_pending(inputs); }
  // Another library's awaiter resumes it without a word to this one.
  bool runs_here() const noexcept override {
    return thread_.load(relaxed) == std::this_thread::get_id();
  }

  // Relaxed: any thread but the coroutine's asks only whether it wrote this itself.
  Atomic<std::thread::id> thread_{std::this_thread::get_id()};
  Atomic<std::uint8_t> progress_{0};
  std::coroutine_handle<> frame_;  // published by `body_ended`
  Input step_;
  Context own_context_;
  Context threads_context_;
};

template <class T>
class CoroutineStateOf final : public Holding<T, CoroutineState> {
 public:
  CoroutineStateOf() = default;

  template <class U>
  void store(U&& value) noexcept {
    this->result_ = this->store_result_of([&]() -> T { return std::forward<U>(value); });
  }
};

// The awaitables of this library. They work in any kind of coroutine.
class CREWPOOL_API Suspension {
 public:
  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> frame) {
    if constexpr (requires { frame.promise().crewpool_state(); }) {
      set_coroutine(frame.promise().crewpool_state());
    }
    return suspend(frame);
  }

 protected:
  explicit Suspension(ThreadPool& pool);
  explicit Suspension(FutureBase& future);
  Suspension(Scheduler& scheduler, Deadline time);

  FutureState& input() const noexcept { return *input_; }
  void set_coroutine(CoroutineState& coroutine) noexcept { coroutine_ = &coroutine; }
  void throw_if_cancelled() const;
  // True if a hop would only have this worker take the coroutine straight back.
  bool is_needless_for(CoroutineState& coroutine) noexcept;

 private:
  class CREWPOOL_HIDDEN Resumption;

  bool suspend(std::coroutine_handle<> frame);

  Ref<FutureState> input_;
  Pool* pool_ = nullptr;          // null: it goes on where the input settles
  Pool* pool_if_late_ = nullptr;  // where it hops instead if the input has settled already
  CoroutineState* coroutine_ = nullptr;
  std::exception_ptr refusal_;  // what a decorator threw
  bool dropped_ = false;
};

struct PoolAwaiter : Suspension {
  explicit PoolAwaiter(ThreadPool& pool) : Suspension(pool) {}
  using Suspension::is_needless_for;
  static bool await_ready() noexcept { return false; }
  void await_resume() const { throw_if_cancelled(); }
};

struct CREWPOOL_API SleepAwaiter : Suspension {
  SleepAwaiter(Scheduler& scheduler, Deadline time) : Suspension(scheduler, time) {}
  static bool await_ready() noexcept { return false; }
  void await_resume() const;
};

template <class T>
struct FutureAwaiter : Suspension {
  explicit FutureAwaiter(Future<T>& future) : Suspension(future) {}
  bool await_ready() const noexcept { return input().settled(); }
  // The same for a coroutine of this library, which must notice its cancellation either way.
  bool is_needless_for(CoroutineState& coroutine) noexcept {
    set_coroutine(coroutine);
    return await_ready();
  }
  T await_resume() const {
    throw_if_cancelled();
    return take_value<T>(input());
  }
};

}  // namespace detail

/// `co_await future` takes its result as get() does. A coroutine that was on a pool goes on there.
/// Any other goes on wherever the future settles. It uses up the future, so no other thread may be
/// using that. Also throws Cancelled if the coroutine is cancelled or its pool shut down.
template <class T>
detail::FutureAwaiter<T> operator co_await(Future<T>&& future) {
  return detail::FutureAwaiter<T>(future);
}
/// The same for a named future, which is left without its state.
template <class T>
detail::FutureAwaiter<T> operator co_await(Future<T>& future) {
  return detail::FutureAwaiter<T>(future);
}

/// `co_await resume_on(pool)` goes on at the back of the pool's queue, even if that is full. It
/// throws Cancelled if the pool is shut down first, and Rejected if it can get no thread.
/// Thread-safe.
[[nodiscard]] inline detail::PoolAwaiter resume_on(ThreadPool& pool) {
  return detail::PoolAwaiter(pool);
}

/// `co_await sleep_for(scheduler, delay)` holds no thread, and goes on in the scheduler's pool. It
/// throws Cancelled if the scheduler is shut down first. Thread-safe.
[[nodiscard]] CREWPOOL_API detail::SleepAwaiter sleep_for(Scheduler& scheduler, Duration delay);
/// The same, until a time on either clock.
[[nodiscard]] inline detail::SleepAwaiter sleep_until(Scheduler& scheduler, Deadline time) {
  return {scheduler, time};
}

}  // namespace crewpool
