#pragma once

#include <crewpool/future/detail/current_task.hpp>
#include <crewpool/future/detail/promise_state.hpp>
#include <crewpool/future/future.hpp>
#include <crewpool/platform/export.hpp>

#include <concepts>
#include <exception>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace crewpool {

/// The other end of a Future, for bridging callback APIs. Move-only. Destroying it unset breaks it:
/// the future then fails with Cancelled, as an error that `recover` sees. Any number of threads may
/// race to set it; the first wins and the others get false, as they do once the future is
/// cancelled. Calls on a moved-from promise throw std::future_error.
template <class T>
class Promise {
 public:
  /// An unset promise, with its future.
  Promise() : state_(new State), future_(detail::Ref<detail::FutureState>(state_.get())) {}
  /// Must not race with another use of the source.
  Promise(Promise&&) noexcept = default;
  /// Breaks the promise that it held, if that was unset.
  Promise& operator=(Promise other) noexcept {
    std::swap(state_, other.state_);
    std::swap(future_, other.future_);
    return *this;
  }
  ~Promise() {
    if (state_) state_->break_promise();
  }

  /// Gives the future, once; a second call throws std::future_error.
  Future<T> get_future() {
    if (!future_.valid()) detail::throw_future_taken();
    return std::move(future_);
  }

  /// True if this call settled the future. If making the value throws, the future gets that
  /// exception.
  template <std::convertible_to<T> U = T>
    requires(!detail::Dangles<U, T>)
  bool set_value(U&& value) {
    return state().settle_with([&]() -> T { return std::forward<U>(value); });
  }
  /// The same for a Promise<void>.
  bool set_value()
    requires std::is_void_v<T>
  {
    return state().settle_with([] {});
  }
  /// True if this call settled the future. A null pointer throws std::invalid_argument.
  bool set_exception(std::exception_ptr error) {
    if (!error) detail::throw_null_exception();
    return state().fail(std::move(error));
  }

  /// Gives up on purpose, which is not an error. True if this call settled the future.
  bool cancel() { return state().cancel(); }

  /// Stopped when the future is cancelled or times out, so that the work behind it can be too.
  std::stop_token stop_token() const { return state().stop_token(); }

  /// @cond MISUSE
  template <detail::NotConvertibleTo<T> U>
  bool set_value(U&&) = delete;  // this does not convert to the promise's type
  template <detail::Dangles<T> U>
  bool set_value(U&&) = delete;  // a future of a reference cannot take a temporary
                                 /// @endcond

 private:
  using State = detail::PromiseStateOf<T>;

  State& state() const {
    if (!state_) detail::throw_no_state();
    return *state_;
  }

  detail::Ref<State> state_;
  Future<T> future_;
};

/// A future that already has its value, or the exception that copying or moving it threw.
/// Thread-safe.
template <class T>
Future<std::decay_t<T>> ready_future(T&& value) {
  return detail::ReadyState<std::decay_t<T>>::make(
      [&]() -> std::decay_t<T> { return std::forward<T>(value); });
}

/// The same with no value.
CREWPOOL_API Future<void> ready_future();

}  // namespace crewpool
