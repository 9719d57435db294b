// Waiting for a Future, as an Asio operation.
#pragma once

#include <crewpool/adapt/asio_library.hpp>
#include <crewpool/adapt/asio_loop.hpp>
#include <crewpool/future/detail/callback.hpp>
#include <crewpool/future/future.hpp>
#include <crewpool/task/context.hpp>

#include <exception>
#include <memory>
#include <type_traits>
#include <utility>

// NOLINTNEXTLINE(modernize-concat-nested-namespaces): Doxygen cannot read `::inline`
namespace crewpool::detail {
inline namespace CREWPOOL_ASIO_NAMESPACE {

// A future whose wait has not begun. A cancelled Asio coroutine throws instead of beginning one,
// and the future's body may be using the locals that this unwinds.
template <class T>
class NotYetAwaited {
 public:
  explicit NotYetAwaited(Future<T> future) : future_(std::move(future)) {
    if (!future_.valid()) throw_no_state();
  }
  NotYetAwaited(NotYetAwaited&&) noexcept = default;
  ~NotYetAwaited() {
    if (future_.valid() && std::uncaught_exceptions() > exceptions_) {
      cancel_and_let_unwind(FutureAccess::state(future_));
    }
  }

  Future<T> take() noexcept { return std::move(future_); }

 private:
  Future<T> future_;
  int exceptions_ = std::uncaught_exceptions();
};

// A handler that waits for a future. Its executors keep their contexts running meanwhile.
template <class T, class Handler>
class FutureWait final : public EventLoop::Member {
 public:
  FutureWait(EventLoop& loop, const asio::any_io_executor& executor, Future<T> future,
             Handler handler)
      : loop_(loop),
        executor_(as_work(executor)),
        handlers_executor_(as_work(asio::get_associated_executor(handler, executor))),
        future_(std::make_shared<Future<T>>(std::move(future))),
        handler_(std::move(handler)) {
#ifdef CREWPOOL_ASIO_HAS_CANCELLATION
    if (auto slot = asio::get_associated_cancellation_slot(handler_); slot.is_connected()) {
      // Only a terminal one allows a body to be stopped half-way, and its result to be discarded.
      slot.assign([weak = std::weak_ptr(future_)](asio::cancellation_type type) {
        if ((type & asio::cancellation_type::terminal) == asio::cancellation_type::none) return;
        if (const auto awaited = weak.lock(); awaited && awaited->valid()) awaited->cancel();
      });
    }
#endif
  }

  FutureState& state() const { return FutureAccess::state(*future_); }

  void post_handler() {
    auto call = [handler = std::move(handler_), future = std::move(future_),
                 context = std::move(context_)]() mutable {
      const ContextSwap of_the_waiter(std::move(context));
      std::move(handler)(std::move(*future));
    };
    asio::post(executor_, [on = handlers_executor_, call = std::move(call)]() mutable {
      asio::dispatch(on, std::move(call));
    });
  }

  void abandon() noexcept override {
    if (future_) loop_.cancel_awaited(state());
  }

 private:
  using HandlersExecutor = asio::associated_executor_t<Handler, asio::any_io_executor>;

  EventLoop& loop_;
  const asio::any_io_executor executor_;
  const decltype(as_work(std::declval<HandlersExecutor>())) handlers_executor_;
  Context context_ = Context::current();
  std::shared_ptr<Future<T>> future_;  // the cancellation slot may outlast the handler
  Handler handler_;
};

struct StartFutureWait {
  using executor_type = asio::any_io_executor;
  executor_type get_executor() const noexcept { return executor; }

  template <class Handler, class T>
  void operator()(Handler handler, NotYetAwaited<T> awaited) const {
    using Wait = FutureWait<T, Handler>;
    const std::shared_ptr<EventLoop> loop = LoopService::loop_of(executor);
    auto wait = std::make_unique<Wait>(*loop, executor, awaited.take(), std::move(handler));
    const Ref<FutureState> state = another_ref(wait->state());
    call_when_readable(*state, [owned = LoopOwned(loop, std::move(wait))] {
      owned.use([](Wait& ready) { ready.post_handler(); });
    });
  }

  executor_type executor;
};

}  // namespace CREWPOOL_ASIO_NAMESPACE
}  // namespace crewpool::detail

namespace crewpool {

#ifdef CREWPOOL_STANDALONE_ASIO
inline namespace standalone_asio {
#endif

/// An Asio operation that waits for `future`, with the signature `void(Future<T>)`. Its handler
/// gets the future back once it has settled, and runs with the caller's ContextLocal values, on
/// `where` unless it has an executor of its own. Until then, run() does not return.
///
/// A terminal cancellation cancels the future, and the handler follows once the bodies behind that
/// have returned. Destroying the context also cancels it, which is reported. A future with no state
/// throws std::future_error, and an empty executor std::invalid_argument.
template <detail::AsioExecutorOrContext Source, class T, class Token>
auto async_wait(Source&& where, Future<T> future, Token&& token) {
  return detail::asio::async_initiate<Token, void(Future<T>)>(
      detail::StartFutureWait{detail::executor_of(std::forward<Source>(where))}, token,
      detail::NotYetAwaited<T>(std::move(future)));
}

#ifdef CREWPOOL_ASIO_HAS_COROUTINES
/// For `co_await as_awaitable(future)` in an Asio coroutine, which gives or throws what get()
/// would. It waits as async_wait() does. If the coroutine is cancelled, it throws Asio's
/// `operation_aborted`. For a future of a reference, use async_wait().
template <class T>
  requires(!std::is_reference_v<T>)
detail::asio::awaitable<T> as_awaitable(Future<T> future) {
  namespace asio = detail::asio;
  constexpr auto wait = [](detail::NotYetAwaited<T> awaited) static -> asio::awaitable<T> {
    const auto executor = co_await asio::this_coro::executor;
    Future<T> settled =
        co_await crewpool::async_wait(executor, awaited.take(), asio::use_awaitable);
#ifdef CREWPOOL_ASIO_HAS_CANCELLATION
    const auto cancellation = co_await asio::this_coro::cancellation_state;
    if (settled.cancelled() && cancellation.cancelled() != asio::cancellation_type::none) {
      throw detail::asio_errors::system_error(asio::error::operation_aborted);
    }
#endif
    co_return settled.get();
  };
  return wait(detail::NotYetAwaited<T>(std::move(future)));
}
#endif

#ifdef CREWPOOL_STANDALONE_ASIO
}  // namespace standalone_asio
#endif
}  // namespace crewpool
