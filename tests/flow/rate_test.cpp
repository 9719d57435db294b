#include <array>
#include <atomic>
#include <optional>
#include <thread>
#include <vector>

#include "future/fixture.hpp"

namespace crewpool::test {
namespace {

class Rates : public Composition {
 protected:
  static std::size_t count_done(const std::vector<Future<void>>& waiters) {
    return static_cast<std::size_t>(std::ranges::count_if(waiters, &Future<void>::done));
  }
  static std::vector<Future<void>> line_up(RateLimiter& limiter, std::size_t count) {
    std::vector<Future<void>> waiters(count);
    for (Future<void>& waiter : waiters) waiter = limiter.acquire();
    return waiters;
  }

  Scheduler scheduler{pool, {.clock = &clock}};
};

TEST_F(Rates, ItSavesUpNoMoreThanItsBurst) {
  RateLimiter limiter(scheduler, {.per_second = 2, .burst = 3});
  const auto take_all = [&] {
    int taken = 0;
    while (limiter.try_acquire()) ++taken;
    return taken;
  };
  EXPECT_EQ(take_all(), 3);
  EXPECT_EQ(limiter.stats().in_use, 3U);
  clock.advance(499ms);
  EXPECT_EQ(take_all(), 0);
  clock.advance(1ms);
  EXPECT_EQ(take_all(), 1);
  clock.advance(1h);
  EXPECT_EQ(take_all(), 3);
}

TEST_F(Rates, ItDoesNotDriftAndHasOneTimer) {
  RateLimiter limiter(scheduler, {.per_second = 3});
  const auto waiters = line_up(limiter, 902);
  EXPECT_EQ(scheduler.stats().pending, 1U);
  clock.advance(300s - 1ns);
  EXPECT_EQ(count_done(waiters), 900U);
  clock.advance(1ns);
  EXPECT_EQ(count_done(waiters), 901U);
  EXPECT_FALSE(waiters.back().done());
}

TEST_F(Rates, ItMakesUpForALateTimerButNotForAStall) {
  RateLimiter limiter(scheduler, {.per_second = 100});
  const auto waiters = line_up(limiter, 100);
  clock.jump(50ms);
  EXPECT_EQ(count_done(waiters), 6U);
  clock.jump(1h);
  EXPECT_EQ(count_done(waiters), 7U);
}

TEST_F(Rates, AWaiterThatLeavesTakesNoToken) {
  RateLimiter limiter(scheduler, {.per_second = 1});
  auto waiters = line_up(limiter, 4);
  auto timed = std::move(waiters[1]).with_timeout(scheduler, 1ms);
  waiters[2] = {};
  clock.advance(1s);
  EXPECT_EQ(fate_of(std::move(timed)), "timed out");
  EXPECT_TRUE(waiters[3].done());
  EXPECT_EQ(limiter.stats().cancelled, 2U);
}

TEST_F(Rates, ItNeedsNoWorker) {
  Scheduler real(pool);
  RateLimiter limiter(real, {.per_second = 1000});
  const auto wait_thrice = [&] {
    for (int i = 0; i < 3; ++i) limiter.acquire().get();
  };
  EXPECT_EQ(fate_of(pool.submit(wait_thrice)), "value");
}

TEST_F(Rates, ItsWaitersEndVisibly) {
  std::optional<RateLimiter> destroyed(std::in_place, scheduler, RateOptions{.per_second = 1});
  RateLimiter orphaned(scheduler, {.per_second = 1});
  auto first = line_up(*destroyed, 2);
  auto second = line_up(orphaned, 2);
  destroyed.reset();
  EXPECT_EQ(scheduler.stats().pending, 1U);
  scheduler.shutdown();
  EXPECT_EQ(fate_of(std::move(first[1])), "rejected");
  EXPECT_EQ(fate_of(std::move(second[1])), "cancelled");
  EXPECT_EQ(fate_of(orphaned.acquire()), "rejected");
}

TEST_F(Rates, BadOptionsAreNamed) {
  for (const double rate : {0.0, -1.0, std::numeric_limits<double>::quiet_NaN(),
                            std::numeric_limits<double>::infinity()}) {
    EXPECT_TRUE(throws<std::invalid_argument>([&] { RateLimiter(scheduler, {.per_second = rate}); },
                                              "per_second"));
  }
  EXPECT_TRUE(throws<std::invalid_argument>(
      [&] { RateLimiter(scheduler, {.per_second = 1, .burst = 0}); }, "burst"));
}

TEST_F(Rates, ACallerInALoopGetsWhatALateTimerCostItIfItAsksSoon) {
  RateLimiter limiter(scheduler, {.per_second = 1000});
  ASSERT_TRUE(limiter.try_acquire());
  const auto tokens_after_a_late_timer = [&](std::chrono::milliseconds pause) {
    const auto waiters = line_up(limiter, 1);
    clock.jump(50ms);
    clock.advance(pause);
    std::size_t tokens = count_done(waiters);
    while (limiter.try_acquire()) ++tokens;
    return tokens;
  };
  EXPECT_EQ(tokens_after_a_late_timer(0ms), 50U);
  EXPECT_EQ(tokens_after_a_late_timer(1s), 2U);
}

// So fast and large that it leases tokens out.
TEST_F(Rates, OnTheRealClockThreadsGetTheWholeBurstAndNoMoreThanTheRate) {
  constexpr std::size_t burst = 200'000;
  constexpr double per_second = 50'000;
  Scheduler real(pool);
  const SteadyTime start = real.now();
  RateLimiter limiter(real, {.per_second = per_second, .burst = burst});
  std::atomic<std::size_t> taken = 0;
  const auto take_all = [&] {
    while (taken < 2 * burst && limiter.try_acquire()) ++taken;
  };
  std::array{std::jthread(take_all), std::jthread(take_all), std::jthread(take_all)}.front().join();
  const std::chrono::duration<double> span = real.now() - start;
  EXPECT_GE(taken, burst);
  EXPECT_LE(static_cast<double>(taken - burst), per_second * span.count());
  EXPECT_TRUE(limiter.acquire().wait_for(patience));
}

TEST_F(Rates, LeasedTokensThatHaveComeBackAreNotInUse) {
  Scheduler real(pool);
  RateLimiter limiter(real, {.per_second = 1e6, .burst = 1'000'000});
  for (int i = 0; i < 500; ++i) EXPECT_TRUE(limiter.try_acquire());
  let_pass(1ms);
  EXPECT_EQ(limiter.stats().in_use, 0U);
}

}  // namespace
}  // namespace crewpool::test
