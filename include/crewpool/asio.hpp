// A pool as an Asio executor and the reverse, and each library's waits for the other's work. Link
// crewpool::asio for Boost.Asio, or crewpool::standalone_asio; docs/asio.md has examples.
#pragma once

#include <crewpool/platform/hide_macros.hpp>

#include <crewpool/adapt/asio_context_executor.hpp>
#include <crewpool/adapt/asio_library.hpp>
#include <crewpool/adapt/asio_loop.hpp>
#include <crewpool/adapt/asio_token.hpp>
#include <crewpool/adapt/asio_wait.hpp>
#include <crewpool/adapt/copyable_ref.hpp>
#include <crewpool/adapt/handler_runner.hpp>
#include <crewpool/adapt/work_count.hpp>
#include <crewpool/crewpool.hpp>

#include <stdexcept>
#include <type_traits>
#include <utility>

namespace crewpool {
#ifdef CREWPOOL_STANDALONE_ASIO
inline namespace standalone_asio {  // so that the files of one program may use both libraries
#endif

class AsioExecutor;

/// Lets Asio run handlers on a pool, in the place of an asio::thread_pool.
///
/// Every handler runs exactly once. A full pool admits handlers past its capacity, whatever
/// `when_full` says. One that the pool refuses or drops, as after shutdown, runs on a spare thread
/// instead, without the pool's hooks. A handler's exception goes to the pool's `on_error`.
class AsioContext : public detail::asio::execution_context {
 public:
  /// What get_executor() returns.
  using executor_type = AsioExecutor;

  /// Either may outlive the other. Throws std::logic_error for a pool inherited through fork.
  explicit AsioContext(ThreadPool& pool) : runner_(pool) {}

  /// Waits like join(), so finish or cancel pending operations first. Where join() would throw,
  /// unfinished work terminates the program.
  ~AsioContext() {
    const auto finish_work = [this] {
      if (!runner_.work().is_zero()) join();
    };
    // Asio's services end while the runner is still there, since they may post as they go.
    finish_work();
    shutdown();
    finish_work();
    destroy();
    finish_work();
  }

  /// Thread-safe; never throws.
  AsioExecutor get_executor() noexcept;

  /// Waits until no handler, coroutine, pending operation or work guard is left. The context stays
  /// usable. Thread-safe. Throws std::logic_error on a thread that runs its handlers.
  void join() {
    if (runner_.is_own_thread()) {
      throw std::logic_error("crewpool: AsioContext::join on its own thread would wait for itself");
    }
    runner_.work().wait();
  }

 private:
  friend class AsioExecutor;

  detail::HandlerRunner runner_;
};

/// A standard Asio executor, which converts to any_io_executor. It must not be used once its
/// context is gone. Const members are thread-safe, and only execute() throws.
class AsioExecutor {
  using Blocking = detail::asio::execution::blocking_t;
  using Work = detail::asio::execution::outstanding_work_t;
  using WorkUnit = detail::CopyableRef<detail::WorkCount>;

 public:
  /// Queues `handler`, or throws std::bad_alloc. Unless blocking.never was required, as `post` and
  /// `defer` do, the pool's own workers run it at once. Its exception never reaches the caller.
  template <class F>
  void execute(F&& handler) const {
    // The wrapper keeps a handler that takes any arguments from being offered a stop token.
    Task body = [own = std::decay_t<F>(std::forward<F>(handler))]() mutable {
      if constexpr (std::is_invocable_v<std::decay_t<F>>) {
        std::move(own)();
      } else {
        own();
      }
    };
    if (may_block_ && running_in_this_thread()) {
      context_->runner_.run_at_once(std::move(body));
    } else {
      context_->runner_.post(std::move(body));
    }
  }

  /// Whether the calling thread is one that runs this executor's handlers.
  bool running_in_this_thread() const noexcept { return context_->runner_.is_own_thread(); }

  /// Its context. This and the calls below serve asio::query, require and prefer.
  AsioContext& query(detail::asio::execution::context_t) const noexcept { return *context_; }
  /// Whether execute() may run a handler at once.
  Blocking query(Blocking) const noexcept {
    return may_block_ ? Blocking(Blocking::possibly_t()) : Blocking(Blocking::never_t());
  }
  /// Whether this executor holds up AsioContext::join().
  Work query(Work) const noexcept {
    return work_ ? Work(Work::tracked_t()) : Work(Work::untracked_t());
  }
#ifdef CREWPOOL_ASIO_HAS_INLINE_EXCEPTION_HANDLING
  /// Newer versions of Asio ask what becomes of the exception of a handler that runs at once.
  static constexpr auto query(detail::asio::execution::inline_exception_handling_t) noexcept {
    return detail::asio::execution::inline_exception_handling_t::capture_t();
  }
#endif
  /// A copy that may run a handler at once.
  AsioExecutor require(Blocking::possibly_t) const noexcept { return {*context_, true, work_}; }
  /// A copy that always queues.
  AsioExecutor require(Blocking::never_t) const noexcept { return {*context_, false, work_}; }
  /// A copy that does not hold up AsioContext::join().
  AsioExecutor require(Work::untracked_t) const noexcept { return {*context_, may_block_, {}}; }
  /// A copy that holds up AsioContext::join() while it lives.
  AsioExecutor require(Work::tracked_t) const noexcept {
    return {*context_, may_block_, detail::another_ref(context_->runner_.work())};
  }

  /// Equal executors give the same answer to every query.
  friend bool operator==(const AsioExecutor& a, const AsioExecutor& b) noexcept {
    return a.context_ == b.context_ && a.may_block_ == b.may_block_ &&
           a.query(Work()) == b.query(Work());
  }

 private:
  friend class AsioContext;

  AsioExecutor(AsioContext& context, bool may_block, WorkUnit work) noexcept
      : context_(&context), work_(std::move(work)), may_block_(may_block) {}

  AsioContext* context_;
  WorkUnit work_;  // null unless its work is tracked
  bool may_block_;
};

inline AsioExecutor AsioContext::get_executor() noexcept { return {*this, true, {}}; }

#ifdef CREWPOOL_STANDALONE_ASIO
}  // namespace standalone_asio
#endif
}  // namespace crewpool

#include <crewpool/platform/restore_macros.hpp>
