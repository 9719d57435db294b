#include <atomic>
#include <optional>
#include <vector>

#include "future/fixture.hpp"

namespace crewpool::test {
namespace {

class Retries : public Composition {
 protected:
  // Logs the time of each attempt, in milliseconds, and fails with that attempt's number.
  auto failing(int times = 1000) {
    return [this, times, start = scheduler.now()] {
      log.add(std::to_string((scheduler.now() - start) / 1ms));
      const auto attempt = static_cast<int>(log.entries().size());
      if (attempt <= times) throw std::runtime_error(std::to_string(attempt));
      return attempt;
    };
  }

  // An attempt is a task of the pool, which the clock does not wait for.
  void pass(std::chrono::milliseconds span) {
    for (pool.wait_idle(); span > 0ms; span -= 10ms) {
      clock.advance(10ms);
      pool.wait_idle();
    }
  }

  Scheduler scheduler{pool, {.clock = &clock}};
};

TEST_F(Retries, TheWaitsGrowUpToTheirCapAndTheLastErrorStands) {
  const auto counter = std::make_shared<RetryCounter>();
  auto result = retry(pool, scheduler, failing(),
                      {.attempts = 5, .max_delay = 300ms, .jitter = 0, .counter = counter});
  pass(1s);
  EXPECT_EQ(log.text(), "0 100 300 600 900");
  EXPECT_EQ(fate_of(std::move(result)), "5");
  const RetryStats stats = counter->stats();
  EXPECT_EQ(std::tuple(stats.calls, stats.retries, stats.failures), std::tuple(1U, 4U, 1U));
}

TEST_F(Retries, JitterOnlyShortensAWait) {
  auto result = retry(pool, scheduler, failing(1));
  pass(40ms);
  EXPECT_FALSE(result.done());
  pass(60ms);
  EXPECT_EQ(result.get(), 2);
}

TEST_F(Retries, APredicateOrACancellationEndsThem) {
  const auto only_the_first = [](const std::exception_ptr& error) {
    return message_of(error) == "1";
  };
  auto picky = retry(pool, scheduler, failing(), {.retry_if = only_the_first});
  auto gives_up = retry(pool, scheduler, [] { throw Cancelled("enough"); });
  pass(100ms);
  EXPECT_EQ(fate_of(std::move(picky)), "2");
  EXPECT_TRUE(gives_up.cancelled());

  auto waiting = retry(pool, scheduler, failing());
  pool.wait_idle();
  EXPECT_TRUE(waiting.cancel_and_wait());
  EXPECT_EQ(scheduler.stats().pending, 0U);
}

TEST_F(Retries, EachAttemptAndTheWholeHaveLimits) {
  std::vector<Promise<int>> replies;
  auto slow = retry(pool, scheduler, [&] { return replies.emplace_back().get_future(); },
                    {.attempts = 9, .jitter = 0, .attempt_timeout = 200ms, .total_timeout = 400ms});
  auto quick =
      retry(pool, scheduler, failing(), {.attempts = 9, .jitter = 0, .total_timeout = 250ms});
  pass(100ms);
  EXPECT_EQ(fate_of(std::move(quick)), "2");
  pass(300ms);
  EXPECT_EQ(fate_of(std::move(slow)), "timed out");
  ASSERT_EQ(replies.size(), 2U);
  EXPECT_TRUE(replies[1].stop_token().stop_requested());
}

TEST_F(Retries, AMutableBodyNeverOverlapsItself) {
  ThreadPool wide(options(2));
  auto result = retry(wide, scheduler,
                      [&, calls = 0]() mutable {
                        if (++calls == 1) gate.pass();
                        return calls;
                      },
                      {.jitter = 0, .attempt_timeout = 1s});
  gate.await_arrivals();
  pass(1200ms);
  EXPECT_EQ(wide.stats().completed, 0U);
  gate.open();
  EXPECT_EQ(result.get(), 2);
}

TEST_F(Retries, TheirSchedulerAndExecutorMayEndFirst) {
  Future<int> orphaned;
  Future<int> homeless;
  {
    Scheduler brief_scheduler;
    ThreadPool brief_pool(options(1));
    homeless = retry(brief_pool, scheduler, failing(), {.attempts = 2});
    brief_pool.close();
    pool.pause();
    orphaned = retry(pool, brief_scheduler, failing());
  }
  pool.resume();
  EXPECT_EQ(fate_of(std::move(orphaned)), "2");
  pass(100ms);
  EXPECT_EQ(fate_of(std::move(homeless)), "rejected");
}

TEST_F(Retries, BadOptionsAreNamed) {
  const std::vector<std::pair<const char*, RetryOptions>> bad{
      {"attempts", {.attempts = 0}},
      {"first_delay", {.first_delay = -1s}},
      {"factor", {.factor = 0.5}},
      {"max_delay", {.max_delay = -1s}},
      {"jitter", {.jitter = 2}},
      {"attempt_timeout", {.attempt_timeout = 0s}},
      {"total_timeout", {.total_timeout = 0s}}};
  for (const auto& [field, how] : bad) {
    EXPECT_TRUE(
        throws<std::invalid_argument>([&] { retry(pool, scheduler, failing(), how); }, field));
  }
  pool.wait_idle();
  EXPECT_EQ(log.text(), "");
}

TEST_F(Retries, TheCallFinishesOnlyWhenAnAttemptThatTimedOutHas) {
  ThreadPool wide(options(2));
  std::atomic<int> calls = 0;
  const auto body = [&, stuck = slow_to_stop()](const std::stop_token& stop) {
    return ++calls == 1 ? stuck(stop) : 7;
  };
  auto result = retry(wide, scheduler, body, {.jitter = 0, .attempt_timeout = 1s});
  started.pass();
  clock.advance(1100ms);
  result.wait();
  EXPECT_FALSE(detail::FutureAccess::state(result).finished());
  gate.open();
  EXPECT_FALSE(result.cancel_and_wait());
  EXPECT_EQ(log.text(), "stopped");
  EXPECT_EQ(result.get(), 7);
}

TEST_F(Retries, TheTotalTimeoutNeedsNoWorker) {
  const auto counter = std::make_shared<RetryCounter>();
  auto outer = pool.submit([&] {
    return retry(pool, scheduler, [&]() mutable { gate.pass(); },
                 {.attempt_timeout = 1s, .total_timeout = 5s, .counter = counter});
  });
  gate.await_arrivals();
  clock.advance(5s);
  EXPECT_EQ(fate_of(std::move(outer)), "timed out");
  gate.open();
  pool.wait_idle();
  const RetryStats stats = counter->stats();
  EXPECT_EQ(std::tuple(stats.calls, stats.retries, stats.failures), std::tuple(1U, 0U, 1U));
}

TEST_F(Retries, CancellingATaskThatTakesATokenEndsTheRetryThatItReturns) {
  auto outer =
      pool.submit([&](const std::stop_token&) { return retry(pool, scheduler, failing()); });
  pool.wait_idle();
  EXPECT_TRUE(outer.cancel_and_wait());
  pass(1s);
  EXPECT_EQ(log.text(), "0");
}

TEST_F(Retries, EveryAttemptHasTheCallersContext) {
  Future<void> result;
  {
    const auto signed_in = user.set("ann");
    result = retry(pool, scheduler, [&] { log.add(user_name()), throw std::runtime_error("no"); });
  }
  pass(1s);
  EXPECT_EQ(fate_of(std::move(result)), "no");
  EXPECT_EQ(log.text(), "ann ann ann");
}

}  // namespace
}  // namespace crewpool::test
