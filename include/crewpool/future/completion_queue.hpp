#pragma once

#include <crewpool/future/detail/future_set.hpp>

#include <cstddef>
#include <optional>
#include <utility>

namespace crewpool {

/// Hands futures back in the order in which they settle, failed and cancelled ones too. Every call
/// is thread-safe. Destroying it drops its futures, which neither blocks nor cancels.
template <class T>
class CompletionQueue {
 public:
  /// An empty queue.
  CompletionQueue() = default;
  /// @cond INTERNAL
  explicit CompletionQueue(detail::FutureSet::Mode mode) : futures_(mode) {}
  /// @endcond

  /// Takes a future. One with no state throws std::future_error.
  void add(Future<T> future) { futures_.add(detail::FutureAccess::take_state(future)); }

  /// Waits for the next future to settle. None if the queue is empty. A worker runs those of the
  /// tasks that are still queued in its own pool.
  std::optional<Future<T>> take() { return next(detail::never); }
  /// The same, but waits at most `timeout`.
  std::optional<Future<T>> poll(Duration timeout = Duration::zero()) {
    return next(detail::deadline_in(timeout));
  }

  /// Futures added and not yet taken.
  std::size_t size() const { return futures_.size(); }
  /// Cancels those that have not settled. They can still be taken.
  void cancel_all() noexcept { futures_.cancel_all(); }

 private:
  std::optional<Future<T>> next(detail::Instant deadline) {
    detail::Ref<detail::FutureState> state = futures_.next(deadline);
    if (!state) return std::nullopt;
    return Future<T>(std::move(state));
  }

  detail::FutureSet futures_{detail::FutureSet::Mode::queue};
};

}  // namespace crewpool
