#pragma once

#include <crewpool/platform/export.hpp>
#include <crewpool/task/future.hpp>

#include <concepts>
#include <exception>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace crewpool {
namespace detail {

[[noreturn]] CREWPOOL_API void throw_null_exception();
[[noreturn]] CREWPOOL_API void throw_future_taken();

template <class T>
class PromisedState final : public Holding<T> {
 public:
  PromisedState() = default;

  // The first caller settles it, with what `produce` returns or throws.
  template <class Produce>
  bool settle_with(Produce produce) noexcept {
    return this->settle_once([&] { return this->store_result_of(produce); });
  }
  bool fail(std::exception_ptr error) noexcept {
    return this->settle_once([&] { return this->store_error(std::move(error)); });
  }
  std::stop_token stop_token() const noexcept { return stop_.get_token(); }

 private:
  void on_cancel(std::uint32_t /*before*/) noexcept override { stop_.request_stop(); }

  std::stop_source stop_;
};

}  // namespace detail

/// The other end of a Future, for bridging callback APIs. Move-only. Destroying it unset cancels
/// the future. Any number of threads may race to set it; the first wins and the others get false,
/// as they do once the future is cancelled. Calls on a moved-from promise throw std::future_error.
template <class T>
class Promise {
 public:
  /// An unset promise, with its future.
  Promise() : state_(new State), future_(detail::Ref<detail::FutureState>(state_.get())) {}
  /// Must not race with another use of the source.
  Promise(Promise&&) noexcept = default;
  /// Cancels the future of the promise that it held, if that was unset.
  Promise& operator=(Promise other) noexcept {
    std::swap(state_, other.state_);
    std::swap(future_, other.future_);
    return *this;
  }
  ~Promise() {
    if (state_) state_->cancel();
  }

  /// Gives the future, once; a second call throws std::future_error.
  Future<T> get_future() {
    if (!future_.valid()) detail::throw_future_taken();
    return std::move(future_);
  }

  /// True if this call settled the future. If making the value throws, the future gets that
  /// exception.
  template <std::convertible_to<T> U = T>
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

  /// Stopped when the future is cancelled, so that the work behind it can be too.
  std::stop_token stop_token() const { return state().stop_token(); }

  /// @cond MISUSE
  template <detail::NotConvertibleTo<T> U>
  bool set_value(U&&) = delete;  // this does not convert to the promise's type
                                 /// @endcond

 private:
  using State = detail::PromisedState<T>;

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
  Promise<std::decay_t<T>> promise;
  promise.set_value(std::forward<T>(value));
  return promise.get_future();
}
/// The same with no value.
CREWPOOL_API Future<void> ready_future();

}  // namespace crewpool
