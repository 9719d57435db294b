// ContextLocal values for Asio's coroutines, whose suspensions only their executor sees.
#pragma once

#include <crewpool/adapt/asio_library.hpp>
#include <crewpool/adapt/asio_loop.hpp>
#include <crewpool/task/context.hpp>

#include <type_traits>
#include <utility>

// NOLINTNEXTLINE(modernize-concat-nested-namespaces): Doxygen cannot read `::inline`
namespace crewpool::detail {
inline namespace CREWPOOL_ASIO_NAMESPACE {

// Has the properties that any_io_executor needs, and passes each on.
class ContextExecutor {
  using Blocking = asio::execution::blocking_t;
  using Work = asio::execution::outstanding_work_t;

 public:
  ContextExecutor(asio::any_io_executor inner, Context context) noexcept
      : inner_(std::move(inner)), context_(std::move(context)) {}

  template <class F>
  void execute(F&& handler) const {
    inner_.execute([context = context_, own = std::decay_t<F>(std::forward<F>(handler))]() mutable {
      const ContextSwap swap(std::move(context));
      own();
    });
  }

  asio::execution_context& query(asio::execution::context_t property) const noexcept {
    return asio::query(inner_, property);
  }
  Blocking query(Blocking) const noexcept { return blocking_; }

  ContextExecutor require(Blocking::never_t property) const {
    return with(asio::require(inner_, property), property);
  }
  ContextExecutor require(Blocking::possibly_t property) const {
    return with(asio::prefer(inner_, property), property);
  }
  ContextExecutor require(Work::tracked_t property) const {
    return with(asio::prefer(inner_, property), blocking_);
  }
  ContextExecutor require(Work::untracked_t property) const {
    return with(asio::prefer(inner_, property), blocking_);
  }

  friend bool operator==(const ContextExecutor& a, const ContextExecutor& b) noexcept {
    return a.inner_ == b.inner_ && a.context_.get() == b.context_.get();
  }

 private:
  ContextExecutor with(asio::any_io_executor inner, Blocking blocking) const noexcept {
    ContextExecutor copy(std::move(inner), context_);
    copy.blocking_ = blocking;
    return copy;
  }

  asio::any_io_executor inner_;
  Context context_;
  Blocking blocking_ = Blocking::possibly_t();
};

}  // namespace CREWPOOL_ASIO_NAMESPACE
}  // namespace crewpool::detail

namespace crewpool {

#ifdef CREWPOOL_STANDALONE_ASIO
inline namespace standalone_asio {
#endif

/// An Asio executor that runs every handler with the ContextLocal values that are set now, as in
/// `co_spawn(with_context(io), coroutine, token)`. Takes an executor, or a context for its
/// executor. An empty one throws std::invalid_argument. Thread-safe.
template <detail::AsioExecutorOrContext Source>
detail::asio::any_io_executor with_context(Source&& source) {
  return detail::ContextExecutor(detail::executor_of(std::forward<Source>(source)),
                                 detail::Context::current());
}

#ifdef CREWPOOL_STANDALONE_ASIO
}  // namespace standalone_asio
#endif
}  // namespace crewpool
