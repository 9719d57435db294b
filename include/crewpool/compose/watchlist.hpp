#pragma once

#include <crewpool/platform/export.hpp>
#include <crewpool/task/future.hpp>

#include <cstddef>

namespace crewpool::detail {

// A changing set of futures, handed out in the order in which they settle. Thread-safe.
class CREWPOOL_API Watchlist {
 public:
  enum class Mode {
    hand_out_all,
    // Successes are forgotten, and a failure cancels the rest.
    stop_at_failure
  };

  explicit Watchlist(Mode mode);
  ~Watchlist();  // neither waits nor cancels
  Watchlist(const Watchlist&) = delete;
  Watchlist& operator=(const Watchlist&) = delete;

  // If it throws, the future has been cancelled and its body is not running.
  void add(Ref<FutureState> future);
  // Null if none is left, or none settled in time. Waiting for ever, a worker runs those of them
  // that are queued in its pool.
  Ref<FutureState> next(Instant deadline);
  std::size_t size() const;

  void cancel_all() noexcept;
  // In Mode::stop_at_failure, cancelling lasts, and applies to later futures, until reopen().
  bool cancelling() const noexcept;
  void reopen() noexcept;

 private:
  class CREWPOOL_HIDDEN Members;
  Members* members_;  // shared with the futures that have yet to settle
};

}  // namespace crewpool::detail
