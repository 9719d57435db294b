#pragma once

#include <crewpool/flow/stats.hpp>
#include <crewpool/future/future.hpp>
#include <crewpool/schedule/scheduler.hpp>

#include <cstddef>
#include <memory>

namespace crewpool {
namespace detail {
class TokenBucket;
}

/// How to make a RateLimiter. A plain value.
struct RateOptions {
  /// Tokens that it gains each second. From 1e-9 to 1e12.
  double per_second;
  /// The most tokens that it saves up, and those that it starts with. From 1 to 10^12.
  std::size_t burst = 1;
};

/// Hands out tokens at a steady rate, in the order in which they were asked for, by its scheduler's
/// clock. It has one timer however many wait, and needs no worker. Every call is thread-safe.
class CREWPOOL_API RateLimiter {
 public:
  /// Throws std::invalid_argument for a bad option. If the scheduler is shut down, those who wait
  /// are cancelled, and those who would have to wait fail with Rejected.
  RateLimiter(Scheduler& scheduler, RateOptions options);
  /// Fails its waiters with Rejected.
  ~RateLimiter();
  RateLimiter(const RateLimiter&) = delete;
  RateLimiter& operator=(const RateLimiter&) = delete;

  /// Settles once it has a token. A waiter that is cancelled or times out takes none.
  [[nodiscard]] Future<void> acquire();
  /// False unless there is a token now, with nobody waiting for it.
  [[nodiscard]] bool try_acquire() noexcept;

  /// Its counts.
  FlowStats stats() const;

 private:
  friend struct detail::FlowAccess;
  std::shared_ptr<detail::FlowSource> crewpool_source() const;

  std::shared_ptr<detail::TokenBucket> bucket_;
};

}  // namespace crewpool
