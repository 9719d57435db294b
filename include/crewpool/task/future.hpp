#pragma once

#include <crewpool/platform/duration.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/task/callable.hpp>
#include <crewpool/task/errors.hpp>
#include <crewpool/task/holding.hpp>
#include <crewpool/task/misuse.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace crewpool {

class Scheduler;
class ThreadPool;
template <class T>
class SharedFuture;

namespace detail {

[[noreturn]] CREWPOOL_API void throw_no_state();

struct FutureAccess;

}  // namespace detail

/// What every Future can do, whatever its value's type. Future states its thread safety and errors.
class FutureBase {
 public:
  /// False if it is default-constructed or moved from, or its result has been taken.
  bool valid() const noexcept { return state_ && !state_->consumed(); }

  /// Blocks until it settles. A worker that waits for a task still queued in its own pool runs
  /// that task itself.
  void wait() const { state().wait(); }
  /// True once it has settled. Never cancels; a timeout that is not positive only polls.
  bool wait_for(Duration timeout) const {
    if (timeout == Duration::never()) wait();
    return done() || state().wait_until(detail::deadline_in(timeout));
  }

  /// True once it has settled, in any way.
  bool done() const { return state().settled(); }
  /// True if it has settled as cancelled.
  bool cancelled() const { return state().outcome() == detail::Outcome::cancelled; }

  /// True if this call settled it. A task that has not started never will: its captures and its
  /// place in the queue are freed at once. A running body gets a stop request, and its result is
  /// discarded.
  bool cancel() { return state().cancel(); }
  /// Also waits until every body that its cancellation found running has returned, even if that was
  /// an earlier call. A body may call it on its own future, but not on a chain or coroutine that
  /// awaits it.
  bool cancel_and_wait() { return state().cancel_and_wait(); }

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

// Moves the value out of a state, or throws what it settled with.
template <class T>
T take_value(FutureState& state) {
  auto* value = static_cast<Value<T>*>(state.consume());
  if constexpr (std::is_trivially_destructible_v<Value<T>>) {
    return value->take();
  } else {
    constexpr auto drop = [](FutureState* spent) { spent->drop_value(); };
    const std::unique_ptr<FutureState, decltype(drop)> afterwards(&state, drop);
    return value->take();
  }
}

// The exception of a state that has failed, which then counts as seen.
CREWPOOL_API std::exception_ptr take_error(FutureState& state) noexcept;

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
  explicit Future(detail::Ref<detail::FutureState> state) noexcept : FutureBase(std::move(state)) {}
  /// @endcond
  /// Moving leaves the source not valid().
  Future(Future&&) noexcept = default;
  /// Drops the future that it held, which neither blocks nor cancels.
  Future& operator=(Future&&) noexcept = default;

  /// Waits, then takes the value. Rethrows the task's exception, or throws Cancelled or Rejected.
  T get() { return detail::take_value<T>(state()); }

  /// Turns this future into one that many can read.
  SharedFuture<T> share() {
    if (!valid()) detail::throw_no_state();
    return SharedFuture<T>(std::make_shared<Future>(std::move(*this)));
  }

  // The calls below are defined under compose/. Each gives a new future in place of this one, and
  // cancelling that cancels this.

  /// Runs `next` on `pool` with the value, and gives a future of its result; if that is itself a
  /// future, of that one's. An exception or a cancellation skips `next` and is passed on. A full
  /// pool takes it all the same; one that is shut down or gone fails it with Rejected.
  template <CallableWith<T> F>
  auto then(ThreadPool& pool, F&& next) &&;
  /// Runs `handler` on `pool` with the exception, to get a T or a Future<T> in its place. A value
  /// or a cancellation is passed on.
  template <CallableWith<std::exception_ptr> F>
  Future<T> recover(ThreadPool& pool, F&& handler) &&;
  /// Fails with TimedOut, and cancels this future, unless it settles within `limit` from now.
  /// The timeout needs a free worker in the scheduler's pool. Throws Rejected if the scheduler is
  /// shut down.
  Future<T> with_timeout(Scheduler& scheduler, Duration limit) &&;

  /// @cond MISUSE
  Future(const Future&) = delete;             // a Future cannot be copied: std::move or share() it
  Future& operator=(const Future&) = delete;  // a Future cannot be copied: std::move or share() it
  void then(ThreadPool&, detail::BadBody<T>) &&;
  void recover(ThreadPool&, detail::BadBody<std::exception_ptr>) &&;
  void then(detail::Ignored) = delete;                 // a continuation needs a pool: then(pool, f)
  void then(ThreadPool&, detail::Ignored) & = delete;  // this uses up the future: std::move it
  void recover(ThreadPool&, detail::Ignored) & = delete;  // this uses up the future: std::move it
  void with_timeout(Scheduler&, Duration) & = delete;     // this uses up the future: std::move it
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
  decltype(auto) get() const {
    auto* value =
        static_cast<const detail::Value<T>*>(detail::FutureAccess::state(future()).read());
    if constexpr (!std::is_void_v<T>) return (value->value);
  }

  /// False if it is default-constructed or moved from.
  bool valid() const noexcept { return future_ != nullptr; }
  /// As Future::wait().
  void wait() const { future().wait(); }
  /// As Future::wait_for().
  bool wait_for(Duration timeout) const { return future().wait_for(timeout); }
  /// As Future::done().
  bool done() const { return future().done(); }
  /// As Future::cancelled().
  bool cancelled() const { return future().cancelled(); }
  /// As Future::cancel(), for every copy.
  bool cancel() { return future().cancel(); }
  /// As Future::cancel_and_wait(), for every copy.
  bool cancel_and_wait() { return future().cancel_and_wait(); }

 private:
  Future<T>& future() const {
    if (!future_) detail::throw_no_state();
    return *future_;
  }

  std::shared_ptr<Future<T>> future_;
};

}  // namespace crewpool
