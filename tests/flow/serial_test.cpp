// Serial and keyed executors.

#include <algorithm>
#include <array>
#include <atomic>
#include <latch>
#include <numeric>

#include "future/fixture.hpp"

namespace crewpool::test {
namespace {

using Serial = Composition;
using Keyed = Composition;

// Keeps its executor busy until `stop` is set.
void spin_on(SerialExecutor& serial, const std::atomic<bool>& stop) {
  if (!stop) serial.execute([&] { spin_on(serial, stop); });
}

TEST_F(Serial, RunsTasksInOrderWithoutOverlap) {
  std::vector<int> seen;  // plain, so that ThreadSanitizer checks what the executor orders
  ThreadPool four(4);
  SerialExecutor serial(four, {.capacity = 64});
  for (int i = 0; i < 5000; ++i) serial.execute([&seen, i] { seen.push_back(i); });
  EXPECT_EQ(serial.submit([&]() -> std::vector<int>& { return seen; }).get().size(), 5000U);
  EXPECT_TRUE(std::ranges::is_sorted(seen));
}

TEST_F(Serial, GoesOnAfterAnErrorAndAfterItsOwnDestruction) {
  occupy(pool, gate);
  Future<std::unique_ptr<int>> last;
  {
    SerialExecutor serial(pool);
    serial.execute(thrower("bare"));
    serial.submit(thrower("unread"));
    last = serial.submit([] { return std::make_unique<int>(7); });
  }
  gate.open();
  EXPECT_EQ(*last.get(), 7);
  EXPECT_EQ(reported(), "bare unread");
}

TEST_F(Serial, AdmitsExactlyItsCapacityAndCancellingFreesAPlace) {
  SerialExecutor serial(pool, {.capacity = 2, .when_full = WhenFull::reject});
  serial.execute(gate.blocker());
  gate.await_arrivals();
  auto first = serial.submit([capture = on_destruction(log.adder("freed"))] {});
  serial.execute(log.adder("a"));
  EXPECT_TRUE(throws<Rejected>([&] { serial.execute([] {}); }, "is full"));
  Task refused = log.adder("b");
  EXPECT_FALSE(serial.try_execute(std::move(refused)));
  first.cancel();
  EXPECT_EQ(serial.queued(), 1U);
  EXPECT_TRUE(serial.try_execute(std::move(refused)));  // NOLINT(bugprone-use-after-move)
  gate.open();
  EXPECT_EQ(log.await(3), (Strings{"freed", "a", "b"}));
}

TEST_F(Serial, BlocksAnOutsiderWhenFullButNotAWorker) {
  SerialExecutor serial(pool, {.capacity = 1});
  serial.execute([&] {
    serial.execute(log.adder("a"));
    serial.execute(log.adder("b"));
    gate.pass();
  });
  gate.await_arrivals();
  const Background outsider([&] { serial.execute(log.adder("c")); });
  EXPECT_FALSE(outsider.returned());
  gate.open();
  EXPECT_EQ(log.await(3), (Strings{"a", "b", "c"}));
}

TEST_F(Serial, RefusesBadOptionsAndEmptyTasks) {
  EXPECT_THROW(SerialExecutor(pool, {.capacity = 0}), std::invalid_argument);
  EXPECT_THROW(SerialExecutor(pool, {.when_full = WhenFull::discard}), std::invalid_argument);
  EXPECT_THROW(SerialExecutor(pool).execute(Task()), std::invalid_argument);
}

TEST_F(Serial, ThousandsOfCancellationsBehindASlowTaskKeepTheOrderOfTheRest) {
  SerialExecutor serial(pool);
  serial.execute(gate.blocker());
  gate.await_arrivals();
  for (int i = 0; i < 3000; ++i) {
    serial.submit(log.adder("cancelled")).cancel();
    if (i % 1000 == 0) serial.execute(log.adder(std::to_string(i)));
  }
  EXPECT_EQ(serial.queued(), 3U);
  gate.open();
  pool.wait_idle();
  EXPECT_EQ(log.text(), "0 1000 2000");
}

TEST_F(Serial, AnEndlessStreamDoesNotStarveThePoolNorHoldUpAPause) {
  std::atomic<bool> stop = false;
  SerialExecutor serial(pool);
  spin_on(serial, stop);
  EXPECT_TRUE(pool.submit([] {}).wait_for(patience));
  pool.pause(log.adder("quiet"));
  EXPECT_EQ(log.await(1), Strings{"quiet"});
  stop = true;
  pool.resume();
  pool.wait_idle();
}

TEST_F(Serial, AWaitingWorkerRunsItsTaskAndThoseAheadOfIt) {
  SerialExecutor serial(pool);
  pool.submit([&] {
        serial.execute(log.adder("ahead"));
        auto awaited = serial.submit(log.adder("awaited"));
        serial.execute(log.adder("behind"));
        awaited.get();
        log.add("woke");
      })
      .get();
  EXPECT_EQ(log.await(4), (Strings{"ahead", "awaited", "woke", "behind"}));
}

TEST_F(Serial, AWaitingWorkerTakesOverWhenAnotherGivesWay) {
  pool.resize({.core_threads = 2, .max_threads = 2});
  SerialExecutor serial(pool);
  serial.execute([&] { gate.pass(), let_pass(1ms); });  // longer than a turn
  gate.await_arrivals();
  Gate finished;
  const auto wait = [&] { return serial.submit([] { return 7; }).get(); };
  const auto give_way = [&] {
    pool.execute(finished.blocker());
    gate.open();
  };
  EXPECT_EQ(wake_worker(wait, give_way), 7);
  finished.open();
  pool.wait_idle();
}

TEST_F(Serial, EachTaskHasItsOwnContextAndDecoration) {
  ThreadPool decorated(decorated_options());
  SerialExecutor serial(decorated);
  decorated.pause();
  const auto look = [&] { log.add(user_name()); };
  {
    const auto scope = user.set("ann");
    serial.submit(look);
  }
  serial.execute(look);
  decorated.close();
  EXPECT_EQ(log.text(), "wrap:ann wrap:nobody run:ann ann run:nobody nobody");
}

TEST_F(Serial, ThePoolNeverDiscardsItsTurnAndCountsOnlyTurns) {
  ThreadPool lossy({.core_threads = 1, .queue_capacity = 1, .when_full = WhenFull::discard_oldest});
  occupy(lossy, gate);
  SerialExecutor serial(lossy);
  serial.execute(log.adder("a"));
  serial.execute(log.adder("b"));
  lossy.execute(log.adder("discarded"));
  gate.open();
  lossy.wait_idle();
  EXPECT_EQ(log.text(), "a b");
  EXPECT_EQ(lossy.stats().completed, 2U);
}

TEST_F(Serial, ShutdownFinishesWhatIsQueuedAndRefusesMore) {
  SerialExecutor serial(pool);
  serial.execute(gate.blocker());
  auto queued = serial.submit([] {});
  pool.shutdown();
  EXPECT_THROW(serial.execute([] {}), Rejected);
  EXPECT_FALSE(serial.try_execute([] {}));
  gate.open();
  EXPECT_EQ(fate_of(std::move(queued)), "value");
}

// The submitter whose turn is refused runs the tasks that came in behind its own.
TEST(SerialShutdown, AcceptedTasksAllRunThoughThePoolTerminatesBetweenThem) {
  Log log;
  Gate gate;
  std::function<void()> instead_of_a_thread;
  ThreadPool pool({.core_threads = 2, .thread_factory = [&](std::function<void()> body) {
                     if (instead_of_a_thread) instead_of_a_thread();
                     return std::thread(std::move(body));
                   }});
  SerialExecutor serial(pool);
  occupy(pool, gate);
  instead_of_a_thread = [&] {
    serial.execute([&] {
      gate.open();
      EXPECT_TRUE(pool.await_termination(patience));
    });
    serial.execute(log.adder("accepted"));
    pool.shutdown_now();
    throw std::runtime_error("no thread");
  };
  EXPECT_TRUE(throws<Rejected>([&] { serial.execute(log.adder("refused")); }));
  EXPECT_EQ(log.text(), "accepted");
}

TEST_F(Serial, ShutdownNowWakesBlockedSubmittersAndHandsBackItsTurn) {
  SerialExecutor serial(pool, {.capacity = 1});
  pool.pause();
  auto queued = serial.submit([] {});
  Background blocked([&] { EXPECT_THROW(serial.execute([] {}), Rejected); });
  std::vector<Task> handed_back = pool.shutdown_now();
  blocked.join();
  EXPECT_FALSE(queued.done());
  handed_back.clear();
  EXPECT_TRUE(queued.cancelled());
}

TEST_F(Serial, ATurnThatWasHandedBackRunsItsTasksAndReportsToThePool) {
  SerialExecutor serial(pool);
  pool.pause();
  serial.submit(thrower("unread"));
  pool.shutdown_now().at(0)();
  EXPECT_EQ(reported(), "unread");
}

TEST_F(Serial, ShutdownNowCancelsWhatIsBehindARunningTask) {
  SerialExecutor serial(pool);
  serial.execute(slow_to_stop());
  auto behind = serial.submit([] {});
  started.pass();
  pool.shutdown_now();
  gate.open();
  EXPECT_EQ(fate_of(std::move(behind)), "cancelled");
}

TEST_F(Keyed, KeysRunInParallelAndEachInOrder) {
  std::array<std::vector<int>, 3> seen;
  Meeting all_keys(3);
  ThreadPool three(3);
  KeyedExecutor<std::size_t> keyed(three, {.capacity = 16});
  for (std::size_t key = 0; key < 3; ++key) keyed.execute(key, [&] { all_keys.attend(); });
  std::vector<int> expected(1000);
  std::ranges::iota(expected, 0);
  for (const int i : expected) {
    for (std::size_t key = 0; key < 3; ++key)
      keyed.execute(key, [&, key, i] { seen[key].push_back(i); });
  }
  three.close();
  EXPECT_EQ(std::ranges::count(seen, expected), 3);
}

TEST_F(Keyed, IdleKeysAreForgottenAndTheBoundCoversAllKeys) {
  KeyedExecutor<std::string> keyed(pool, {.capacity = 2000});
  pool.pause();
  int keys = 0;
  while (keyed.try_execute(std::to_string(keys), [] {})) ++keys;
  EXPECT_EQ(keys, 2000);
  EXPECT_EQ(keyed.busy_keys(), 2000U);
  pool.resume();
  pool.wait_idle();
  EXPECT_EQ(keyed.busy_keys(), 0U);
}

TEST(SerialCycle, FullExecutorsOfTwoPoolsThatSubmitToEachOtherGoOn) {
  ThreadPool left_pool(1);
  ThreadPool right_pool(1);
  SerialExecutor left(left_pool, {.capacity = 1});
  SerialExecutor right(right_pool, {.capacity = 1});
  std::latch both_run(2);
  std::latch all_ran(6);
  const auto flood = [&](SerialExecutor& other) {
    return [&] {
      both_run.arrive_and_wait();
      for (int i = 0; i < 3; ++i) other.execute([&] { all_ran.count_down(); });
    };
  };
  left.execute(flood(right));
  right.execute(flood(left));
  all_ran.wait();
  left_pool.wait_idle();
  right_pool.wait_idle();
  EXPECT_EQ(left.queued() + right.queued(), 0U);
}

}  // namespace
}  // namespace crewpool::test
