// Hostile arguments to every call that takes one: extreme times, and values that throw when moved.

#include <crewpool/observe/watchdog.hpp>

#include <array>
#include <limits>
#include <optional>

#include "support/support.hpp"

namespace crewpool::test {
namespace {

using namespace std::chrono_literals;
using std::chrono::duration;
using std::chrono::nanoseconds;
using std::chrono::years;
using Real = duration<double>;

constexpr double infinity = std::numeric_limits<double>::infinity();

// Every call takes a Duration, so the conversions end here, and NaN gets no further.
const std::array<Duration, 8> longest{nanoseconds::max(),
                                      nanoseconds::max() - 1ns,
                                      years(292),
                                      years::max(),
                                      duration<std::uint64_t>::max(),
                                      duration<std::int64_t, std::ratio<1, 3>>::max(),
                                      duration<float, std::milli>::max(),
                                      Real(infinity)};
const std::array<Duration, 6> not_positive{nanoseconds::min(), years::min(), Real::min(),
                                           Real(-infinity),    Real(-0.0),   -1ns};
const std::array<Duration, 3> shortest{1ns, duration<int, std::pico>(1),
                                       Real(std::numeric_limits<double>::denorm_min())};

// Something to wait for in each way that has a timeout.
struct Waits {
  Waits() {
    blocked = pool.submit(gate.blocker());
    completions.add(promise.get_future());
  }
  ~Waits() { gate.open(); }

  // Each is true if what it waited for came.
  std::vector<std::function<bool(Duration)>> all() {
    const auto in_time = [this](Duration limit) {
      return !throws<TimedOut>([&] { invoke_any(spare, std::array{gate.blocker()}, limit); });
    };
    return {[this](Duration limit) { return blocked.wait_for(limit); },
            [this](Duration limit) { return pool.try_execute_for(limit, [] {}); },
            [this](Duration limit) { return pool.try_submit_for(limit, [] {}).has_value(); },
            [this](Duration limit) { return ending.await_termination(limit); },
            [this](Duration limit) { return scheduler.await_termination(limit); },
            [this](Duration limit) { return queue.poll(limit).has_value(); },
            [this](Duration limit) { return completions.poll(limit).has_value(); },
            [this](Duration limit) {
              return !invoke_all(spare, std::array{gate.blocker()}, limit)[0].cancelled();
            },
            in_time};
  }

  void end() {
    gate.open();
    ending.shutdown();
    scheduler.shutdown();
    queue.push(1, 0s);
    promise.set_value();
  }

  Gate gate;
  ThreadPool pool{{.core_threads = 1, .queue_capacity = 0}};
  ThreadPool spare{2};
  ThreadPool ending{1};
  Scheduler scheduler;
  DelayQueue<int> queue;
  Promise<void> promise;
  CompletionQueue<void> completions;
  Future<void> blocked;
};

TEST(Timeouts, ThatAreLongestLastUntilTheEvent) {
  for (const Duration limit : longest) {
    Waits waits;
    std::vector<std::unique_ptr<Background>> waiters;
    for (const auto& wait : waits.all()) {
      waiters.push_back(std::make_unique<Background>([=] { EXPECT_TRUE(wait(limit)); }));
      EXPECT_FALSE(waiters.back()->returned()) << waiters.size();
    }
    waits.end();
  }
}

TEST(Timeouts, ThatAreShortestOrNotPositiveEndAtOnce) {
  Waits waits;
  for (const auto& wait : waits.all()) {
    for (const Duration limit : not_positive) EXPECT_FALSE(wait(limit));
    for (const Duration limit : shortest) EXPECT_FALSE(wait(limit));
  }
}

TEST(Timeouts, ThatNeverEndLetAWorkerRunWhatItWaitsFor) {
  ThreadPool pool(1);
  const Future<bool> parent =
      pool.submit([&] { return pool.submit([] {}).wait_for(years::max()); });
  EXPECT_TRUE(parent.wait_for(patience));
  pool.shutdown_now();
}

// Something that falls due in each way that takes a delay.
class Delay : public testing::Test {
 protected:
  static constexpr int ways = 8;

  // How many fall due `within` that much virtual time.
  static int due_after(Duration delay, Duration within) {
    std::atomic<int> due = 0;
    const auto count = [&] { ++due; };
    const auto sleeper = [&](Scheduler& on) -> Future<void> {
      co_await sleep_for(on, delay);
      ++due;
    };
    Promise<void> unset;
    ManualClock clock;
    DelayQueue<int> queue(&clock);
    Scheduler scheduler({.clock = &clock});
    scheduler.schedule(delay, count);
    scheduler.schedule(delay, count, {.name = "named"});
    scheduler.schedule_at_fixed_rate(delay, Duration::never(), count);
    scheduler.schedule_with_fixed_delay(delay, Duration::never(), count);
    scheduler.schedule(1h, count).reschedule(delay);
    const Future<void> asleep = sleeper(scheduler);
    Future<void> limited = unset.get_future().with_timeout(scheduler, delay);
    queue.push(1, delay);
    clock.advance(within);
    if (limited.done()) due += throws<TimedOut>([&] { limited.get(); }) ? 1 : 0;
    return due + queue.poll().value_or(0);
  }
};

TEST_F(Delay, ThatIsLongestNeverFallsDue) {
  for (const Duration delay : longest) EXPECT_EQ(due_after(delay, years(200)), 0);
}

TEST_F(Delay, ThatIsNotPositiveFallsDueAtOnceAndTheShortestAfterANanosecond) {
  for (const Duration delay : not_positive) EXPECT_EQ(due_after(delay, 0s), ways);
  for (const Duration delay : shortest) {
    EXPECT_EQ(due_after(delay, 0s), 0);
    EXPECT_EQ(due_after(delay, 1ns), ways);
  }
}

TEST(Spans, ThatMustBePositiveWorkAtBothEndsAndAreRefusedOtherwise) {
  ThreadPool pool({.core_threads = 1, .metrics = true});
  Scheduler scheduler;
  const auto runs = [](ScheduledFuture<void> series, Duration period) {
    EXPECT_TRUE(eventually([&] { return series.counts().runs >= (period > 1s ? 1U : 3U); }));
    EXPECT_TRUE(series.cancel_and_wait());
    EXPECT_TRUE(period < 1s || series.counts().runs == 1);
  };
  const std::vector<std::function<void(Duration)>> uses{
      [&](Duration span) { runs(scheduler.schedule_at_fixed_rate(0s, span, [] {}), span); },
      [&](Duration span) { runs(scheduler.schedule_with_fixed_delay(0s, span, [] {}), span); },
      [&](Duration span) {
        Future<void> task = pool.submit([] {}, {.queue_deadline = span});
        EXPECT_EQ(bool(throws<Expired>([&] { task.get(); })), span < 1s);
      },
      [&](Duration span) {
        ThreadPool elastic({.core_threads = 1, .keep_alive = span, .core_timeout = true});
        elastic.submit([] {}).get();
        EXPECT_TRUE(settles_at(elastic, span < 1s ? 0 : 1));
      },
      [&](Duration span) {
        const Watchdog watchdog(pool, {[](const Alert&) {}, span, 0.5, span, span, span});
      }};
  for (const auto& use : uses) {
    for (const Duration span : longest) use(span);
    for (const Duration span : shortest) use(span);
    for (const Duration span : not_positive) {
      EXPECT_TRUE(throws<std::invalid_argument>([&] { use(span); }));
    }
  }
  for (const Duration jitter : longest) {
    EXPECT_GT(scheduler.schedule(years(100), [] {}, {.jitter = jitter}).remaining(), years(99));
  }
}

template <class Span>
void expect_extreme_times_to_saturate() {
  using SteadyPoint = std::chrono::time_point<std::chrono::steady_clock, Span>;
  using WallPoint = std::chrono::sys_time<Span>;
  Scheduler scheduler;
  for (const Deadline time : {Deadline(SteadyPoint::max()), Deadline(WallPoint::max())}) {
    auto job = scheduler.schedule_at(time, [] {});
    EXPECT_GT(job.remaining(), years(100));
    EXPECT_TRUE(job.reschedule_at(time.clock == Deadline(WallPoint()).clock
                                      ? Deadline(SteadyPoint::min())
                                      : Deadline(WallPoint::min())));
    job.get();
    EXPECT_LT(job.remaining(), -years(100));
  }
  DelayQueue<int> queue;
  queue.push_at(1, SteadyPoint::max());
  queue.push_at(2, SteadyPoint::min());
  EXPECT_EQ(queue.drain(), std::vector{2});
  EXPECT_GT(ManualClock(WallPoint::max()).wall_now(), WallTime(years(290)));
  EXPECT_LT(ManualClock(WallPoint::min()).wall_now(), std::chrono::sys_seconds(-years(290)));
}

TEST(TimePoints, OfAnyUnitSaturateAtBothEnds) {
  expect_extreme_times_to_saturate<nanoseconds>();
  expect_extreme_times_to_saturate<std::chrono::hours>();
  expect_extreme_times_to_saturate<Real>();
}

TEST(TimePoints, ThatAreNoNumberAreRefused) {
  const Real nan(std::numeric_limits<double>::quiet_NaN());
  Scheduler scheduler;
  EXPECT_TRUE(throws<std::invalid_argument>([&] { scheduler.schedule(nan, [] {}); }, "NaN"));
  EXPECT_TRUE(
      throws<std::invalid_argument>([&] { scheduler.schedule_at(scheduler.now() + nan, [] {}); }));
  EXPECT_EQ(scheduler.stats().pending, 0U);
}

// Throws at its nth move.
class Brittle {
 public:
  struct Shared {
    std::atomic<int> moves_left;
    std::atomic<int> alive{0};
    std::atomic<int> runs{0};
  };

  explicit Brittle(Shared& shared) : shared_(shared) { ++shared_.alive; }
  // NOLINTNEXTLINE(performance-noexcept-move-constructor)
  Brittle(Brittle&& other) : shared_(other.shared_) {
    if (shared_.moves_left-- == 0) throw std::runtime_error("moved");
    ++shared_.alive;
  }
  ~Brittle() { --shared_.alive; }
  void operator()() const { ++shared_.runs; }

 private:
  Shared& shared_;
};

TEST(ThrowingMove, OfABodyOrAResultReachesTheCallerAndCostsNoPlace) {
  Log errors;
  ManualClock clock;
  ThreadPool pool({.core_threads = 1, .queue_capacity = 2, .on_error = errors.error_handler()});
  Scheduler scheduler(pool, {.clock = &clock});
  SerialExecutor serial(pool, {.capacity = 1, .when_full = WhenFull::reject});
  DelayQueue<Brittle> queue;
  const auto result = [&](Brittle& value) { return pool.submit([&] { return std::move(value); }); };
  const std::vector<std::function<void(Brittle&)>> calls{
      [&](Brittle& body) { pool.execute(std::move(body)); },
      [&](Brittle& body) { pool.submit(std::move(body)); },
      [&](Brittle& body) { pool.try_execute(std::move(body)); },
      [&](Brittle& body) { pool.try_submit(std::move(body)); },
      [&](Brittle& body) { serial.try_execute(std::move(body)); },
      [&](Brittle& body) { serial.submit(std::move(body)); },
      [&](Brittle& body) { scheduler.submit(std::move(body)); },
      [&](Brittle& body) {
        auto series = scheduler.schedule_at_fixed_rate(0s, 1h, std::move(body));
        clock.advance(0s);
        series.cancel();
      },
      [&](Brittle& body) { ready_future().then(pool, std::move(body)); },
      [&](Brittle& value) { result(value).get()(); },
      [&](Brittle& value) { ready_future(std::move(value)).get()(); },
      [&](Brittle& value) { std::get<0>(when_all(result(value)).get())(); },
      [&](Brittle& value) { when_any(result(value)).get().value(); },
      [&](Brittle& value) { (*queue.remove(queue.push(std::move(value), 0s)))(); }};
  for (std::size_t call = 0; call < calls.size(); ++call) {
    for (int moves = 0, threw = 1; threw != 0; ++moves) {
      SCOPED_TRACE(testing::Message() << "call " << call << ", move " << moves);
      Brittle::Shared shared{moves};
      {
        Brittle brittle(shared);
        threw = throws<std::runtime_error>([&] { calls[call](brittle); }, "moved") ? 1 : 0;
      }
      clock.advance(0s);
      pool.wait_idle();
      EXPECT_EQ(threw, shared.moves_left < 0);
      EXPECT_EQ(shared.runs, 1 - threw);
      EXPECT_EQ(shared.alive, 0);
      EXPECT_TRUE(threw || moves > 0);
    }
  }
  Gate gate;
  EXPECT_EQ(fill(pool, gate), 3U);
  gate.open();
  pool.wait_idle();
  EXPECT_EQ(errors.text(), "");
}

}  // namespace
}  // namespace crewpool::test
