// The completion token that turns an Asio operation into a Future.
#pragma once

#include <crewpool/adapt/asio_library.hpp>
#include <crewpool/adapt/asio_loop.hpp>
#include <crewpool/adapt/operation.hpp>
#include <crewpool/future/future.hpp>

#include <atomic>
#include <concepts>
#include <exception>
#include <memory>
#include <new>
#include <system_error>
#include <tuple>
#include <type_traits>
#include <utility>

// NOLINTNEXTLINE(modernize-concat-nested-namespaces): Doxygen cannot read `::inline`
namespace crewpool::detail {
inline namespace CREWPOOL_ASIO_NAMESPACE {

// ---- From a handler's arguments to a result ----

template <class T>
concept AsioError = std::same_as<T, asio_errors::error_code> || std::same_as<T, std::error_code> ||
                    std::same_as<T, std::exception_ptr>;

template <class... Values>
auto pack_values(Values... values) {
  if constexpr (sizeof...(Values) == 1) {
    return (std::move(values), ...);
  } else if constexpr (sizeof...(Values) > 1) {
    return std::tuple<Values...>(std::move(values)...);
  }
}

template <AsioError Error>
void throw_if_set(Error error) {
  if (!error) return;
  if constexpr (std::same_as<Error, std::exception_ptr>) {
    std::rethrow_exception(std::move(error));
  } else if constexpr (std::same_as<Error, std::error_code>) {
    throw std::system_error(error);
  } else {
    throw asio_errors::system_error(error);
  }
}

inline void result_of_operation() {}
template <class First, class... Rest>
auto result_of_operation(First first, Rest... rest) {
  if constexpr (AsioError<First>) {
    detail::throw_if_set(std::move(first));
    return detail::pack_values(std::move(rest)...);
  } else {
    return detail::pack_values(std::move(first), std::move(rest)...);
  }
}

// ---- Handlers ----

template <class... Args>
class OperationHandler {
 public:
  using Value = decltype(detail::result_of_operation(std::declval<Args>()...));

  OperationHandler(Future<Value>& future, const std::shared_ptr<EventLoop>& loop, Task cancel = {})
      : operation_(loop, begin(future, loop.get(), std::move(cancel))) {}

  void operator()(Args... args) {
    if (const auto own = operation_.take()) {
      own->complete([&] { return detail::result_of_operation(std::move(args)...); });
    }
  }

 private:
  static auto begin(Future<Value>& future, const EventLoop* loop, Task cancel) {
    auto operation = std::make_unique<Operation<Value>>(loop, std::move(cancel));
    future = Future<Value>(operation->future_state());
    return operation;
  }

  LoopOwned<Operation<Value>> operation_;
};

#ifdef CREWPOOL_ASIO_HAS_CANCELLATION
// A future is cancelled on any thread, but Asio's signal must not race with the parts of a composed
// operation. Those run on their handler's executor, so the handler has a strand of its own.
template <class... Args>
class CancellableHandler {
 public:
  using executor_type = asio::strand<asio::any_io_executor>;
  using cancellation_slot_type = asio::cancellation_slot;

  template <class Value>
  CancellableHandler(Future<Value>& future, const std::shared_ptr<EventLoop>& loop,
                     const asio::any_io_executor& executor)
      : signal_(std::make_shared<Signal>(executor)),
        handler_(future, loop, [loop, weak = std::weak_ptr(signal_)] {
          loop->while_open([&] { emit(weak.lock()); });
        }) {}

  executor_type get_executor() const noexcept { return signal_->strand; }
  cancellation_slot_type get_cancellation_slot() const noexcept { return signal_->signal.slot(); }

  void operator()(Args... args) {
    signal_->completed.store(true, std::memory_order_relaxed);
    handler_(std::move(args)...);
  }

 private:
  struct Signal {
    explicit Signal(const asio::any_io_executor& executor) : strand(executor) {}

    const executor_type strand;
    asio::cancellation_signal signal;
    // From then on the I/O object may be gone. Relaxed: the strand orders it.
    std::atomic<bool> completed{false};
  };

  static void emit(const std::shared_ptr<Signal>& to) noexcept try {
    if (!to) return;
    asio::dispatch(to->strand, [to] {
      if (!to->completed.load(std::memory_order_relaxed))
        to->signal.emit(asio::cancellation_type::terminal);
    });
  } catch (const std::bad_alloc&) {
    // The operation goes on to its own end.
  }

  std::shared_ptr<Signal> signal_;
  OperationHandler<Args...> handler_;
};
#endif

template <class Initiation>
concept NamesItsExecutor = requires(const Initiation& initiation) {
  asio::query(initiation.get_executor(), asio::execution::context);
  requires std::is_constructible_v<asio::any_io_executor, decltype(initiation.get_executor())>;
};

template <class... Args>
struct FutureResult {
  using return_type = Future<typename OperationHandler<Args...>::Value>;

  template <class Initiation, class Token, class... Inputs>
  static return_type initiate(Initiation&& initiation, const Token& token, Inputs&&... inputs) {
    return_type future;
    const auto start = [&](auto handler) {
      std::forward<Initiation>(initiation)(std::move(handler), std::forward<Inputs>(inputs)...);
    };
    try {
      if constexpr (requires { token.executor; }) {
        start(handler_on(future, token.executor));
      } else if constexpr (NamesItsExecutor<std::decay_t<Initiation>>) {
        start(handler_on(future, asio::any_io_executor(initiation.get_executor())));
      } else {
        start(OperationHandler<Args...>(future, nullptr));
      }
    } catch (...) {
      // The caller gets the cause, so the dropped handler need not be reported.
      if (future.valid() && future.done()) FutureAccess::state(future).take_result().dismiss();
      throw;
    }
    return future;
  }

 private:
  static auto handler_on(return_type& future, const asio::any_io_executor& executor) {
#ifdef CREWPOOL_ASIO_HAS_CANCELLATION
    return CancellableHandler<Args...>(future, LoopService::loop_of(executor), executor);
#else
    return OperationHandler<Args...>(future, LoopService::loop_of(executor));
#endif
  }
};

struct AsFutureOn {
  asio::any_io_executor executor;
};

}  // namespace CREWPOOL_ASIO_NAMESPACE
}  // namespace crewpool::detail

namespace crewpool {

#ifdef CREWPOOL_STANDALONE_ASIO
inline namespace standalone_asio {
#endif

/// The type of `as_future`.
struct AsFuture {
  /// The token for an operation that does not name its executor, and so could not be cancelled.
  /// Takes the executor that it runs on, or a context. An empty one throws std::invalid_argument.
  template <detail::AsioExecutorOrContext Source>
  detail::AsFutureOn on(Source&& source) const {
    return {detail::executor_of(std::forward<Source>(source))};
  }
};

/// A completion token: the operation starts at once, and returns a Future. A first argument that is
/// an error code or an exception fails it, and the others are its value, as a tuple if there are
/// several. If the context is destroyed first, it fails with Rejected.
///
/// Cancelling the future, or its timeout, is a terminal cancellation of the operation, where Asio
/// has those. The operation counts as a body that runs until Asio calls its handler.
inline constexpr AsFuture as_future;

#ifdef CREWPOOL_STANDALONE_ASIO
}  // namespace standalone_asio
#endif
}  // namespace crewpool

/// @cond INTERNAL
#ifdef CREWPOOL_STANDALONE_ASIO
namespace asio {
#else
namespace boost::asio {
#endif

template <class R, class... Args>
class async_result<crewpool::AsFuture, R(Args...)>
    : public crewpool::detail::FutureResult<std::decay_t<Args>...> {};
template <class R, class... Args>
class async_result<crewpool::detail::AsFutureOn, R(Args...)>
    : public crewpool::detail::FutureResult<std::decay_t<Args>...> {};

}  // namespace asio
/// @endcond
