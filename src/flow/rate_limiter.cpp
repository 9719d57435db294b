#include <crewpool/flow/rate_limiter.hpp>
#include <crewpool/future/detail/holding.hpp>
#include <crewpool/schedule/detail/scheduler_handle.hpp>

#include <algorithm>
#include <cmath>
#include <format>

#include "flow/waiter_queue.hpp"
#include "platform/shared.hpp"
#include "task/require.hpp"

namespace crewpool::detail {

// Its level is what it has gained since one instant, less the whole tokens spent since then.
// Nothing is rounded and summed, so it cannot drift. That instant moves only when the bucket is
// full.
//
// A fast bucket leases some of the tokens that it has in hand to a counter, so that most calls take
// no lock and read no clock. Those count as spent only when the lease ends, which is later than the
// truth and so never lets too many through. A lease is so small that the bucket makes up for that
// in less time than it would take to empty it.
class TokenBucket final : public FlowSource, public std::enable_shared_from_this<TokenBucket> {
 public:
  TokenBucket(Scheduler& scheduler, const RateOptions& options)
      : scheduler_(scheduler),
        per_second_(options.per_second),
        burst_(static_cast<std::int64_t>(options.burst)),
        largest_lease_(scheduler_.keeps_real_time() ? largest_lease(options) : 0),
        since_(scheduler_.now()),
        spent_(-burst_) {}

  bool try_take() noexcept {
    if (take_leased()) return true;
    const Instant time = scheduler_.now();
    const Lock lock(mutex_);
    return waiters_.empty() && spend(time);
  }

  Ref<FutureState> take() {
    auto* waiter = new TokenWaiter;
    Ref<FutureState> future(waiter);
    if (take_leased()) {
      WaiterQueue::grant_at_once(*waiter);
      return future;
    }
    const Instant time = scheduler_.now();
    Lock lock(mutex_);
    if (waiters_.empty() && spend(time)) {
      WaiterQueue::grant_at_once(*waiter);
    } else {
      waiters_.push(*waiter, shared_from_this());
      if (!has_timer_) set_timer(lock);
    }
    return future;
  }

  void disown() noexcept {
    WaiterQueue::Wakeups wakeups;
    Lock lock(mutex_);
    disowned_ = true;
    waiters_.refuse_all(wakeups, "crewpool: a RateLimiter was destroyed while this waited for it");
    const Ref<FutureState> timer = std::move(timer_);
    lock.unlock();
    if (timer) timer->cancel();
  }

  FlowStats stats() override {
    const Lock lock(mutex_);
    const Tokens uncapped =
        level(scheduler_.now()) - static_cast<Tokens>(used_of_lease(leased_.load(relaxed)));
    const auto in_hand = std::clamp<Tokens>(uncapped, 0, static_cast<Tokens>(burst_));
    FlowStats stats{
        .limit = static_cast<std::size_t>(burst_),
        .in_use = static_cast<std::size_t>(burst_ - static_cast<std::int64_t>(in_hand))};
    waiters_.add_to(stats);
    return stats;
  }

  bool disowned() override {
    const Lock lock(mutex_);
    return disowned_;
  }

 private:
  using Lock = WaiterQueue::Lock;
  using Tokens = double;
  static constexpr double ticks_a_second = 1e9;

  struct TokenWaiter final : Holding<void, Waiter> {
    TokenWaiter() = default;
  };

  // Serves the waiters if it is called, and ends their waits if it is dropped.
  class Refill {
   public:
    explicit Refill(std::shared_ptr<TokenBucket> bucket) noexcept : bucket_(std::move(bucket)) {}
    Refill(Refill&&) noexcept = default;
    ~Refill() {
      if (bucket_) bucket_->end_waits();
    }
    void operator()() { std::exchange(bucket_, nullptr)->serve(); }

   private:
    std::shared_ptr<TokenBucket> bucket_;
  };

  // The tokens that the bucket gains in the time that it takes to empty it at one a nanosecond.
  static std::int64_t largest_lease(const RateOptions& options) noexcept {
    const auto burst = static_cast<Tokens>(options.burst);
    return static_cast<std::int64_t>(std::min(burst * options.per_second / ticks_a_second, 1024.));
  }

  bool take_leased() noexcept {
    return leased_.load(relaxed) > 0 && leased_.fetch_sub(1, relaxed) > 0;
  }

  std::int64_t used_of_lease(std::int64_t left) const noexcept {
    return lease_ - std::max<std::int64_t>(left, 0);
  }

  void end_lease(Instant time) noexcept {
    if (lease_ == 0) return;
    cap_level(burst_, time);
    spent_ += used_of_lease(leased_.exchange(0, relaxed));
    lease_ = 0;
  }

  Tokens level(Instant time) const noexcept {
    return static_cast<double>((time - since_).count()) * per_second_ / ticks_a_second -
           static_cast<Tokens>(spent_);
  }

  // Its level at `time`, after discarding any tokens beyond `most`.
  Tokens cap_level(std::int64_t most, Instant time) noexcept {
    if (const Tokens then = level(time); then <= static_cast<Tokens>(most)) return then;
    since_ = time;
    spent_ = -most;
    return static_cast<Tokens>(most);
  }

  // Callers read the clock before they take the lock, so another may have seen a later time.
  bool spend(Instant seen) noexcept {
    const Instant time = latest_ = std::max(latest_, seen);
    if (time >= owed_until_) owed_ = 0;
    end_lease(time);
    const Tokens in_hand = cap_level(burst_ + owed_, time);
    if (in_hand < 1) return false;
    ++spent_;
    if (owed_ > 0) {
      --owed_;
      return true;
    }
    lease_ = std::min(largest_lease_, static_cast<std::int64_t>(in_hand / 2));
    if (lease_ > 0) leased_.store(lease_, relaxed);
    return true;
  }

  // A timer that is a little late must not lower the rate. After a real stall there is no flood.
  void serve() noexcept {
    constexpr std::chrono::milliseconds made_up_for{100};
    WaiterQueue::Wakeups wakeups;
    Lock lock(mutex_);
    has_timer_ = false;
    const Instant time = latest_ = scheduler_.now();
    const auto made_up = static_cast<std::int64_t>(
        std::ceil(per_second_ * std::chrono::duration<double>(made_up_for).count()));
    const bool has_stalled = level(time) > static_cast<Tokens>(burst_ + made_up);
    Tokens left = cap_level(has_stalled ? burst_ : burst_ + made_up, time);
    while (Waiter* waiter = left >= 1 ? waiters_.first(wakeups) : nullptr) {
      if (!waiters_.grant(*waiter, wakeups)) continue;
      ++spent_;
      --left;
    }
    owed_ = has_stalled ? 0 : static_cast<std::int64_t>(left);
    owed_until_ = time + made_up_for;
    if (!waiters_.empty()) set_timer(lock);
  }

  // For the next whole token. Releases the lock.
  void set_timer(Lock& lock) noexcept {
    has_timer_ = true;
    const std::uint64_t number = ++timers_set_;
    const std::chrono::duration<double, std::nano> span(
        std::ceil(static_cast<double>(spent_ + 1) * ticks_a_second / per_second_));
    Instant due = later_by(since_, span);
    // Rounding may leave it short of a token, so add the least time that a double can tell apart.
    while (due != never && level(due) < 1) {
      due += std::max(std::chrono::nanoseconds(1), (due - since_) / (INT64_C(1) << 52));
    }
    lock.unlock();

    Task refill = Refill(shared_from_this());
    Ref<FutureState> timer = scheduler_.try_call_at(due, refill);
    lock.lock();
    const bool is_unwanted = disowned_;
    if (!timer) {
      refusal_ = "crewpool: a RateLimiter's scheduler could not take its timer";  // for ~Refill
    } else if (number == timers_set_ && !is_unwanted) {
      std::swap(timer_, timer);
    }
    lock.unlock();
    if (timer && is_unwanted) timer->cancel();
  }

  // In one step, so that no waiter joins a line whose timer has failed.
  void end_waits() noexcept {
    WaiterQueue::Wakeups wakeups;
    const Lock lock(mutex_);
    has_timer_ = false;
    waiters_.refuse_all(wakeups, std::exchange(refusal_, nullptr));
  }

  const SchedulerHandle scheduler_;
  const double per_second_;
  const std::int64_t burst_;
  const std::int64_t largest_lease_;
  // What is left of the lease, which there never is while anyone waits. Relaxed: it guards no data.
  Atomic<std::int64_t> leased_{0};

  SpinLock mutex_;  // guards the rest
  bool disowned_ = false;
  bool has_timer_ = false;
  const char* refusal_ = nullptr;  // why the scheduler did not take the timer
  Instant since_;
  Instant latest_ = since_;
  std::int64_t spent_;
  std::int64_t lease_ = 0;
  std::int64_t owed_ = 0;  // beyond the burst, to callers that a late timer held up
  Instant owed_until_;
  WaiterQueue waiters_{mutex_};
  std::uint64_t timers_set_ = 0;
  Ref<FutureState> timer_;  // the last of them
};

}  // namespace crewpool::detail

namespace crewpool {

RateLimiter::RateLimiter(Scheduler& scheduler, RateOptions options) {
  constexpr double least = 1e-9;
  constexpr double most = 1e12;
  if (std::isnan(options.per_second) || options.per_second < least || options.per_second > most) {
    detail::throw_invalid("per_second", std::format("{}", options.per_second),
                          "it must be from 1e-9 to 1e12");
  }
  if (options.burst == 0 || static_cast<double>(options.burst) > most) {
    detail::throw_invalid("burst", std::to_string(options.burst), "it must be from 1 to 10^12");
  }
  bucket_ = detail::make_shared_object<detail::TokenBucket>(scheduler, options);
}

RateLimiter::~RateLimiter() { bucket_->disown(); }

Future<void> RateLimiter::acquire() { return Future<void>(bucket_->take()); }
bool RateLimiter::try_acquire() noexcept { return bucket_->try_take(); }
FlowStats RateLimiter::stats() const { return bucket_->stats(); }
std::shared_ptr<detail::FlowSource> RateLimiter::crewpool_source() const { return bucket_; }

}  // namespace crewpool
