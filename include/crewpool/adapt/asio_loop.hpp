// An Asio executor as a crewpool Executor.
#pragma once

#include <crewpool/adapt/asio_library.hpp>
#include <crewpool/adapt/event_loop.hpp>
#include <crewpool/adapt/loop_executor.hpp>

#include <concepts>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <utility>

// NOLINTNEXTLINE(modernize-concat-nested-namespaces): Doxygen cannot read `::inline`
namespace crewpool::detail {
inline namespace CREWPOOL_ASIO_NAMESPACE {

template <class T>
concept AsioExecutionContext = std::derived_from<std::remove_cvref_t<T>, asio::execution_context>;
template <class T>
concept AsioExecutorOrContext =
    AsioExecutionContext<T> || asio::execution::is_executor<std::remove_cvref_t<T>>::value;

template <AsioExecutorOrContext T>
asio::any_io_executor executor_of(T&& source) {
  if constexpr (AsioExecutionContext<T>) {
    return source.get_executor();
  } else {
    asio::any_io_executor executor = std::forward<T>(source);
    if (!executor) throw std::invalid_argument("crewpool: the Asio executor is empty");
    return executor;
  }
}

// A copy that keeps its context's run() from returning.
template <class Executor>
auto as_work(const Executor& executor) {
  if constexpr (asio::execution::is_executor<Executor>::value) {
    return asio::prefer(executor, asio::execution::outstanding_work_t::tracked);
  } else {
    return executor;
  }
}

// Asio tells its services, and nobody else, that a context is ending.
class LoopService final : public asio::execution_context::service {
 public:
  using key_type = LoopService;
  static inline asio::execution_context::id id;

  static std::shared_ptr<EventLoop> loop_of(const asio::any_io_executor& executor) {
    asio::execution_context& context = asio::query(executor, asio::execution::context);
    return asio::use_service<LoopService>(context).loop_;
  }

  explicit LoopService(asio::execution_context& owner) : service(owner) {}
  // A service that is first used while its context shuts down gets no shutdown().
  ~LoopService() override { loop_->close(); }

 private:
  void shutdown() override { loop_->close(); }

  const std::shared_ptr<EventLoop> loop_ = std::make_shared<EventLoop>();
};

class AsioQueue final : public LoopQueue {
 public:
  explicit AsioQueue(asio::any_io_executor executor) noexcept : executor_(std::move(executor)) {}

  void post(Task task) override {
    asio::post(executor_, [task = std::move(task)]() mutable { task(); });
  }
  std::unique_ptr<EventLoop::Member> keep_running() override {
    return std::make_unique<AsioQueue>(as_work(executor_));
  }

 private:
  const asio::any_io_executor executor_;
};

}  // namespace CREWPOOL_ASIO_NAMESPACE
}  // namespace crewpool::detail

namespace crewpool {

#ifdef CREWPOOL_STANDALONE_ASIO
inline namespace standalone_asio {
#endif

/// An Asio executor, such as a strand or an io_context's, as an Executor for `then`, `resume_on`,
/// `TaskGroup` and `retry`. Thread-safe. Copies are the same executor.
///
/// A step keeps the context's run() from returning, also while it waits for its input. Steps may
/// outlive this object, and both may outlive the context: a step then fails with Rejected.
class OnAsio {
 public:
  /// Takes an executor, or a context for its executor. An empty one throws std::invalid_argument.
  template <detail::AsioExecutorOrContext Source>
  explicit OnAsio(Source&& source)  // NOLINT(bugprone-forwarding-reference-overload): constrained
      : executor_(make(detail::executor_of(std::forward<Source>(source)))) {}

  /// Posts `task` with the caller's ContextLocal values. Its exception leaves run(), as that of any
  /// handler does. Throws Rejected if the context is gone, and std::invalid_argument for an empty
  /// task.
  void execute(Task task) const { executor_.execute(std::move(task)); }

 private:
  friend struct detail::ExecutorAccess;

  static detail::LoopExecutor make(const detail::asio::any_io_executor& executor) {
    return {detail::LoopService::loop_of(executor), std::make_unique<detail::AsioQueue>(executor)};
  }
  detail::Ref<detail::ExecutorHooks> crewpool_hooks() const noexcept { return executor_.hooks(); }

  detail::LoopExecutor executor_;
};

#ifdef CREWPOOL_STANDALONE_ASIO
}  // namespace standalone_asio
#endif
}  // namespace crewpool
