#include <atomic>
#include <optional>
#include <ranges>
#include <sstream>
#include <vector>

#include "future/fixture.hpp"

namespace crewpool::test {
namespace {

using Maps = Composition;

TEST_F(Maps, ResultsComeInOrderThoughTheFirstIsSlowest) {
  ThreadPool wide(options(2));
  const auto square = [&](int i) {
    if (i == 0) gate.pass();
    if (i == 3) gate.open();
    return i * i;
  };
  parallel_map(wide, std::views::iota(0, 6), square,
               [&](int result) { log.add(std::to_string(result)); });
  EXPECT_EQ(log.text(), "0 1 4 9 16 25");
}

TEST_F(Maps, ItNeverReadsMoreThanTheWindowAhead) {
  int read = 0;
  int sunk = 0;
  auto source = std::views::iota(0, 1000) | std::views::transform([&](int i) {
                  EXPECT_LE(++read - sunk, 5);
                  return std::make_unique<int>(i);
                });
  parallel_map(
      pool, source, [](std::unique_ptr<int> box) { return *box; },
      [&](int i) { EXPECT_EQ(i, sunk++); }, {.window = 5});
  EXPECT_EQ(read, 1000);
  EXPECT_EQ(sunk, 1000);
}

TEST_F(Maps, ItTakesStreamsContainersAndAsyncBodies) {
  const auto add = [&](const std::string& word) { log.add(word); };
  std::istringstream text("a b");
  parallel_map(
      pool, std::views::istream<std::string>(text),
      // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): that is what it tests
      [](const std::string& word) -> const std::string& { return word; }, add);
  Strings words{"c", "d"};
  parallel_map(pool, words, [](std::string& word) { word += "!"; }, [] {});
  parallel_map(
      pool, words, [&](const std::string& word) { return pool.submit([&] { return word; }); }, add);
  EXPECT_EQ(log.text(), "a b c! d!");
}

TEST_F(Maps, AnErrorEndsTheRestBeforeItIsThrown) {
  ThreadPool wide(options(2));
  const auto body = [&](int i, const std::stop_token& stop) {
    if (i == 1) return slow_to_stop()(stop);
    started.pass();
    gate.open();
    throw std::runtime_error("first");
  };
  EXPECT_TRUE(throws<std::runtime_error>(
      [&] { parallel_map(wide, std::views::iota(0), body, [](int) {}, {.window = 2}); }, "first"));
  EXPECT_EQ(log.text(), "stopped");
}

TEST_F(Maps, ItRunsOnItsOwnPoolsOnlyWorkerAndCanBeCancelled) {
  auto endless = pool.submit([&] {
    parallel_map(pool, std::views::iota(0U), std::identity(), [&](unsigned) { started.open(); });
  });
  started.pass();
  EXPECT_TRUE(endless.cancel_and_wait());
}

TEST_F(Maps, AnErrorOfTheRangeComesAfterTheElementsBeforeIt) {
  auto source = std::views::iota(0, 9) | std::views::transform([](int i) {
                  return i < 3 ? i : throw std::runtime_error("unreadable");
                });
  pool.pause();
  const auto resume_at_the_error = std::views::transform([&](int i) {
    if (i == 2) pool.resume();
    return i;
  });
  EXPECT_TRUE(throws<std::runtime_error>(
      [&] {
        parallel_map(pool, source | resume_at_the_error, std::identity(),
                     [&](int i) { log.add(std::to_string(i)); });
      },
      "unreadable"));
  EXPECT_EQ(log.text(), "0 1 2");
}

TEST_F(Maps, ACancellationEndsItThoughItNeverHasToWait) {
  ThreadPool home(options(1));
  ThreadPool on_caller(
      {.core_threads = 1, .queue_capacity = 0, .when_full = WhenFull::caller_runs});
  on_caller.execute(gate.blocker());
  gate.await_arrivals();
  auto task = home.submit([&] {
    parallel_map(on_caller, std::views::iota(0LL), [](long long) {}, [&] { started.open(); });
  });
  started.pass();
  EXPECT_TRUE(task.cancel_and_wait());
  gate.open();
}

TEST_F(Maps, APoolWithNoBoundStillGivesAWindow) {
  const ThreadPool elastic({.core_threads = 1, .max_threads = unbounded});
  EXPECT_EQ(detail::default_window(elastic), 4 * available_cpus());
}

TEST_F(Maps, ACounterSeesItsWindowItsWaitsAndWhatItGaveUp) {
  const MapCounter counter;
  const auto map = [&] {
    parallel_map(
        pool, std::views::iota(0, 10),
        [&](int i) {
          gate.pass();
          if (i == 0) throw std::runtime_error("first");
        },
        [] {}, {.window = 3, .counter = &counter});
  };
  Background caller([&] { EXPECT_THROW(map(), std::runtime_error); });
  while (counter.stats().waiting == 0) std::this_thread::yield();
  EXPECT_EQ(counter.stats().limit, 3U);
  EXPECT_EQ(counter.stats().in_use, 3U);
  gate.open();
  caller.join();
  const FlowStats after = counter.stats();
  EXPECT_EQ(after.limit + after.in_use + after.waiting, 0U);
  EXPECT_EQ(after.waits, 1U);
  EXPECT_EQ(after.cancelled, 3U);
}

}  // namespace
}  // namespace crewpool::test
