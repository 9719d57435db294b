#pragma once

#include <crewpool/future/detail/callback.hpp>
#include <crewpool/future/detail/holding.hpp>
#include <crewpool/future/detail/wait.hpp>
#include <crewpool/platform/duration.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/task/callable.hpp>
#include <crewpool/task/detail/misuse.hpp>
#include <crewpool/task/errors.hpp>
#include <crewpool/task/executor.hpp>

#include <chrono>
#include <concepts>
#include <future>
#include <memory>
#include <type_traits>
#include <utility>

namespace crewpool {

class Scheduler;
template <class T>
class Future;
template <class T>
class SharedFuture;

namespace detail {

[[noreturn]] CREWPOOL_API void throw_no_state();

struct FutureAccess;
template <class T>
struct CoroutinePromise;

}  // namespace detail

/// What every Future can do, whatever its value's type. Future states its thread safety and errors.
class FutureBase {
 public:
  /// False if it is default-constructed or moved from, or its result has been taken.
  bool valid() const noexcept { return state_ && !state_->consumed(); }

  /// Blocks until it settles. A worker that waits for a task still queued in its own pool runs
  /// that task itself, unless another worker is free.
  void wait() const { detail::wait(state()); }
  /// True once it has settled. Never cancels; a timeout that is not positive only polls.
  bool wait_for(Duration timeout) const {
    if (timeout == Duration::never()) wait();
    return done() || detail::wait_until(state(), detail::deadline_in(timeout));
  }
  /// The same, until a time on any clock.
  template <class Clock, class Span>
  bool wait_until(std::chrono::time_point<Clock, Span> time) const {
    using Seconds = std::chrono::duration<long double>;  // no unit overflows it
    for (;;) {
      Seconds left = Seconds(time.time_since_epoch()) - Seconds(Clock::now().time_since_epoch());
      if (!Clock::is_steady && left > Seconds(1))
        left = Seconds(1);  // the clock may be set meanwhile
      if (wait_for(left)) return true;
      if (left <= Seconds::zero()) return false;
    }
  }

  /// True once it has settled, in any way.
  bool done() const { return state().settled(); }
  /// True if it has settled as cancelled.
  bool cancelled() const { return state().outcome() == detail::Outcome::cancelled; }

  /// True if this call settled it. A task that has not started never will: its captures and its
  /// place in the queue are freed at once. A running body gets a stop request, what it is waiting
  /// for is cancelled too, and its result is discarded.
  bool cancel() { return state().cancel(); }
  /// Also waits until every body behind the future has returned, however it settled. Called by one
  /// of those bodies, or by a destructor or stop callback of theirs, it only cancels.
  bool cancel_and_wait() { return detail::cancel_and_wait(state()); }

 protected:
  /// @cond INTERNAL
  friend struct detail::FutureAccess;

  FutureBase() = default;
  explicit FutureBase(detail::Ref<detail::FutureState> state) noexcept : state_(std::move(state)) {}
  FutureBase(FutureBase&& other) noexcept : state_(std::move(other.state_)) { note_use(); }
  FutureBase& operator=(FutureBase&& other) noexcept {
    FutureBase incoming(std::move(other));
    std::swap(state_, incoming.state_);
    return *this;
  }
  ~FutureBase() { note_use(); }

  detail::FutureState& state() const {
    if (!state_) detail::throw_no_state();
    note_use();
    return *state_;
  }

  detail::Ref<detail::FutureState> take_state() {
    if (!valid()) detail::throw_no_state();
    note_use();
    return std::move(state_);
  }

  void forget_state() noexcept { state_ = {}; }
  /// @endcond

 private:
  // Whoever has a coroutine's future got it from a call that has returned.
  void note_use() const noexcept {
    if (state_) state_->confirm_start();
  }

  detail::Ref<detail::FutureState> state_;
};

namespace detail {

struct FutureAccess {
  static FutureState& state(const FutureBase& future) { return future.state(); }
  static Ref<FutureState> take_state(FutureBase& future) { return future.take_state(); }
};

template <class T>
void fulfil(std::promise<T>& promise, FutureState& settled) noexcept {
  std::exception_ptr error;
  try {
    if constexpr (std::is_void_v<T>) {
      take_value<void>(settled);
      promise.set_value();
    } else {
      promise.set_value(take_value<T>(settled));
    }
    return;
  } catch (...) {
    error = caught();
  }
  promise.set_exception(std::move(error));  // after the catch, so the reader is its last owner
}

template <class T>
std::type_identity<T> value_type_of(const Future<T>&);
template <IsFuture F>
using ValueOf = decltype(detail::value_type_of(std::declval<F&>()))::type;

}  // namespace detail

/// The result of a task: a value, an exception or a cancellation. Move-only. Dropping one neither
/// blocks nor cancels, and an exception that nobody read goes to the pool's `on_error`.
///
/// A coroutine can `co_await` one. One that returns a Future starts at once, on its caller.
///
/// One thread may call get() while others wait, cancel or ask. The calls that use it up must not
/// race with any other. Every call on a default-constructed or moved-from future throws
/// std::future_error, and so does a second get().
template <class T>
class Future : public FutureBase {
 public:
  Future() = default;
  /// @cond INTERNAL
  using IsCrewpoolFuture = void;
  using promise_type = detail::CoroutinePromise<T>;
  explicit Future(detail::Ref<detail::FutureState> state) noexcept : FutureBase(std::move(state)) {}
  /// @endcond
  /// Moving leaves the source not valid().
  Future(Future&&) noexcept = default;
  /// Drops the future that it held, which neither blocks nor cancels.
  Future& operator=(Future&&) noexcept = default;

  /// Waits, then takes the value. Rethrows the task's exception, or throws Cancelled or Rejected.
  /// If the calling task is cancelled, so is this future, and the call throws Cancelled once the
  /// bodies behind it have returned.
  T get() {
    detail::FutureState& shared = state();
    detail::wait_or_be_cancelled(shared);
    return detail::take_value<T>(shared);
  }

  /// Turns this future into one that many can read.
  SharedFuture<T> share() {
    if (!valid()) detail::throw_no_state();
    return SharedFuture<T>(std::make_shared<Future>(std::move(*this)));
  }

  /// Turns this future into a std::future, which needs no thread or pool to become ready. That
  /// cannot cancel, a worker that waits for it runs nothing meanwhile, and an exception that nobody
  /// reads from it is lost.
  template <std::same_as<std::future<T>> StdFuture>
  operator StdFuture() && {
    if (!valid()) detail::throw_no_state();
    std::promise<T> promise;
    StdFuture converted = promise.get_future();
    detail::FutureState& shared = state();
    detail::call_when_readable(shared, [&shared, promise = std::move(promise)]() mutable {
      detail::fulfil(promise, shared);
    });
    forget_state();
    return converted;
  }

  // Each call below gives a new future in place of this one, and cancelling that cancels this.

  /// Runs `next` on `executor` with the value, and gives a future of its result; if that is itself
  /// a future, of that one's. An exception or a cancellation skips `next` and is passed on. A full
  /// pool takes it all the same; one that has ended fails it with Rejected.
  template <Executor E, CallableWith<T> F>
  auto then(E& executor, F&& next) &&;

  /// Runs `handler` on `executor` with the exception, to get a T or a Future<T> in its place. A
  /// value or a cancellation is passed on.
  template <Executor E, CallableWith<std::exception_ptr> F>
  Future<T> recover(E& executor, F&& handler) &&;

  /// Fails with TimedOut, and cancels the work behind this future, unless it settles within `limit`
  /// from now. The timeout needs no worker, and outlasts its scheduler. Throws Rejected if the
  /// scheduler is shut down already.
  Future<T> with_timeout(Scheduler& scheduler, Duration limit) &&;

  /// @cond MISUSE
  Future(const Future&) = delete;             // a Future cannot be copied: std::move or share() it
  Future& operator=(const Future&) = delete;  // a Future cannot be copied: std::move or share() it
  void then(detail::Ignored, detail::BadBody<T>) &&;
  void recover(detail::Ignored, detail::BadBody<std::exception_ptr>) &&;
  void then(detail::Ignored) = delete;  // a continuation needs a pool: then(pool, f)
  // clang-format off
  void then(detail::Ignored, detail::Ignored) & = delete;     // this uses up the future: std::move it
  void recover(detail::Ignored, detail::Ignored) & = delete;  // this uses up the future: std::move it
  void with_timeout(Scheduler&, Duration) & = delete;         // this uses up the future: std::move it
  // clang-format on
  /// @endcond
};

/// A copyable future whose result any number of threads can read, any number of times. Every call
/// is thread-safe, and throws what it does on Future.
template <class T>
class SharedFuture {
 public:
  SharedFuture() = default;
  /// @cond INTERNAL
  explicit SharedFuture(std::shared_ptr<Future<T>> future) noexcept : future_(std::move(future)) {}
  /// @endcond

  /// Waits, then gives a reference to the value, which lives as long as any copy of this future.
  /// The calling task's cancellation does not reach it.
  decltype(auto) get() const {
    wait();
    auto* value =
        static_cast<const detail::Value<T>*>(detail::FutureAccess::state(shared()).read());
    if constexpr (!std::is_void_v<T>) return (value->value);
  }

  /// One more reader, which gets a copy of the result. Cancelling it affects no other.
  Future<T> future() const
    requires(std::is_void_v<T> || std::is_copy_constructible_v<T>);

  /// False if it is default-constructed or moved from.
  bool valid() const noexcept { return future_ != nullptr; }
  /// As Future::wait().
  void wait() const { shared().wait(); }
  /// As Future::wait_for().
  bool wait_for(Duration timeout) const { return shared().wait_for(timeout); }
  /// As Future::wait_until().
  template <class Clock, class Span>
  bool wait_until(std::chrono::time_point<Clock, Span> time) const {
    return shared().wait_until(time);
  }
  /// As Future::done().
  bool done() const { return shared().done(); }
  /// As Future::cancelled().
  bool cancelled() const { return shared().cancelled(); }
  /// As Future::cancel(), for every copy.
  bool cancel() { return shared().cancel(); }
  /// As Future::cancel_and_wait(), for every copy.
  bool cancel_and_wait() { return shared().cancel_and_wait(); }

 private:
  Future<T>& shared() const {
    if (!future_) detail::throw_no_state();
    return *future_;
  }

  std::shared_ptr<Future<T>> future_;
};

}  // namespace crewpool
