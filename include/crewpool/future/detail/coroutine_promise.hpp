#pragma once

// What lets a coroutine return a Future.

#include <crewpool/future/detail/suspension.hpp>

#include <coroutine>
#include <type_traits>
#include <utility>

namespace crewpool::detail {

template <class Awaitable>
decltype(auto) awaiter_of(Awaitable&& awaitable) {
  if constexpr (requires { std::forward<Awaitable>(awaitable).operator co_await(); }) {
    return std::forward<Awaitable>(awaitable).operator co_await();
  } else if constexpr (requires { operator co_await(std::forward<Awaitable>(awaitable)); }) {
    return operator co_await(std::forward<Awaitable>(awaitable));
  } else {
    return std::forward<Awaitable>(awaitable);
  }
}

template <class T>
concept CanBeAwaited =
    requires(T&& awaitable) { detail::awaiter_of(std::forward<T>(awaitable)).await_ready(); };

// See task/detail/misuse.hpp.
struct BadAwaitable {
  template <class T>
  BadAwaitable(const T&) = delete;  // co_await takes a Future, resume_on(pool) or sleep_for(...)
};

// Carries the coroutine's context across any awaiter, this library's or another's.
template <class Awaiter>
struct WithContext {
  ~WithContext() { state.enter_thread(); }  // if a suspended frame is destroyed, its locals go next

  bool await_ready() {
    if constexpr (std::derived_from<std::remove_cvref_t<Awaiter>, Suspension>) {
      awaiter.set_coroutine(state);  // NOLINT(clang-analyzer-core.CallAndMessage): as below
    }
    return awaiter.await_ready();
  }

  template <class Promise>
  auto await_suspend(std::coroutine_handle<Promise> frame) {
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it does not see the promise being built
    state.prepare_to_suspend();
    state.leave_thread();
    try {
      return awaiter.await_suspend(frame);
    } catch (...) {
      state.enter_thread();
      throw;
    }
  }

  decltype(auto) await_resume() {
    state.enter_thread();
    return awaiter.await_resume();
  }

  Awaiter awaiter;
  CoroutineState& state;
};

// The compiler converts it once the body has first suspended or ended, and nothing before that can
// throw. It must have no destructor: clang 22 also runs that, on garbage, when it destroys the
// frame.
template <class T>
struct ReturnObject {
  operator Future<T>() const noexcept {
    state->end_start();
    return Future<T>(Ref<FutureState>(state));
  }
  CoroutineState* state;  // with the future's reference
};

template <class T>
class CoroutinePromiseBase : public RecycledFrame {
 public:
  CoroutinePromiseBase() = default;
  CoroutinePromiseBase(const CoroutinePromiseBase&) = delete;
  CoroutinePromiseBase& operator=(const CoroutinePromiseBase&) = delete;
  ~CoroutinePromiseBase() {
    if (state_ != nullptr) state_->abandon();
  }

  static_assert(std::is_trivially_destructible_v<ReturnObject<T>>);
  ReturnObject<T> get_return_object() noexcept { return {state_}; }
  std::suspend_never initial_suspend() const noexcept { return {}; }
  void unhandled_exception() noexcept { state_->store_current_exception(); }

  auto final_suspend() noexcept {
    struct Conclude : std::suspend_always {
      void await_suspend(std::coroutine_handle<> frame) const noexcept { state->end_body(frame); }
      CoroutineState* state;
    };
    return Conclude{{}, std::exchange(state_, nullptr)};
  }

  template <CanBeAwaited Awaitable>
  auto await_transform(Awaitable&& awaitable) {
    using Awaiter = decltype(detail::awaiter_of(std::forward<Awaitable>(awaitable)));
    return WithContext<Awaiter>{detail::awaiter_of(std::forward<Awaitable>(awaitable)), *state_};
  }
  std::suspend_never await_transform(BadAwaitable);

  CoroutineStateOf<T>& crewpool_state() const noexcept { return *state_; }

 private:
  CoroutineStateOf<T>* state_ = new CoroutineStateOf<T>;
};

template <class T>
struct CoroutinePromise : CoroutinePromiseBase<T> {
  template <std::convertible_to<T> U = T>
    requires(!Dangles<U, T>)
  void return_value(U&& value) noexcept {
    this->crewpool_state().store(std::forward<U>(value));
  }
  template <NotConvertibleTo<T> U>
  void return_value(U&&) = delete;  // co_return needs the future's type: is a co_await missing?
  template <Dangles<T> U>
  void return_value(U&&) = delete;  // a future of a reference cannot take a temporary
};

template <>
struct CoroutinePromise<void> : CoroutinePromiseBase<void> {
  void return_void() const noexcept {}
};

}  // namespace crewpool::detail
