// A task's way in: growth, exact bounds, and what a full pool does.

#include <crewpool/pool/priority_queue.hpp>

#include "support/support.hpp"

namespace crewpool::test {
namespace {

using namespace std::chrono_literals;

// Submits seven blocking tasks to a pool of core 2, max 4 and capacity 2. Gives "threads+queued"
// after each, then which of them are running.
std::string growth_of(Growth growth) {
  Log steps;
  Log started;
  Gate gate;
  ThreadPool pool({.core_threads = 2, .max_threads = 4, .queue_capacity = 2, .growth = growth});
  for (int n = 1; n <= 7; ++n) {
    const bool admitted = pool.try_execute([&, n] {
      started.add(std::to_string(n));
      gate.pass();
    });
    const PoolStats stats = pool.stats();
    started.await(stats.threads);
    steps.add(admitted ? std::to_string(stats.threads) + "+" + std::to_string(stats.queued) : "no");
  }
  std::string story = steps.text() + ", running " + started.text();
  gate.open();
  return story;
}

TEST(Admission, QueueFirstFillsTheCoreThenTheQueueThenGrows) {
  EXPECT_EQ(growth_of(Growth::queue_first), "1+0 2+0 2+1 2+2 3+2 4+2 no, running 1 2 5 6");
}

TEST(Admission, ThreadsFirstGrowsToTheMaxThenQueues) {
  EXPECT_EQ(growth_of(Growth::threads_first), "1+0 2+0 3+0 4+0 4+1 4+2 no, running 1 2 3 4");
}

TEST(Admission, BelowTheCoreEachTaskStartsAThreadThoughOthersAreIdle) {
  ThreadPool pool(3);
  for (const std::size_t expected : {0U, 1U, 2U, 3U, 3U}) {
    EXPECT_EQ(pool.stats().threads, expected);
    pool.execute([] {});
    pool.wait_idle();
  }
}

TEST(Admission, APoolWithoutCoreThreadsStartsOneForQueuedWork) {
  ThreadPool pool({.core_threads = 0, .max_threads = 4});
  Log log;
  for (const char* name : {"a", "b", "c"}) pool.execute(log.adder(name));
  pool.wait_idle();
  EXPECT_EQ(log.text(), "a b c");
  EXPECT_EQ(pool.stats().largest, 1U);
}

TEST(Admission, ThreadsFirstUsesAnIdleWorkerAlsoAfterCancellations) {
  Gate gate;
  ThreadPool pool({.core_threads = 1,
                   .max_threads = 1,
                   .queue_capacity = unbounded,
                   .growth = Growth::threads_first});
  const std::function<void()> nothing = [] {};
  occupy(pool, gate);
  for (int i = 0; i < 10; ++i) pool.submit(nothing).cancel();
  gate.open();
  pool.wait_idle();
  pool.resize({.max_threads = 8});
  for (int i = 0; i < 100; ++i) {
    pool.execute(nothing);
    pool.wait_idle();
  }
  EXPECT_EQ(pool.stats().largest, 1U);
}

// Runs `check` on a pool of each growth, order and size, and gives it max_threads + capacity.
void for_each_shape(const std::function<void(ThreadPool&, std::size_t)>& check) {
  for (const Growth growth : {Growth::queue_first, Growth::threads_first}) {
    for (const bool custom : {false, true}) {
      for (const auto& [core, max, capacity] :
           {std::tuple(1U, 1U, 0U), {0U, 3U, 0U}, {2U, 4U, 3U}, {3U, 3U, 600U}}) {
        SCOPED_TRACE(testing::Message() << "growth " << static_cast<int>(growth) << ", custom "
                                        << custom << ", " << core << "/" << max << "/" << capacity);
        ThreadPool pool({.core_threads = core,
                         .max_threads = max,
                         .queue_capacity = capacity,
                         .growth = growth,
                         .queue = custom ? std::make_shared<PriorityQueue>() : nullptr});
        check(pool, max + capacity);
      }
    }
  }
}

void expect_room_for(ThreadPool& pool, std::size_t expected) {
  Gate gate;
  EXPECT_EQ(fill(pool, gate), expected);
  gate.open();
  pool.resume();
  pool.wait_idle();
}

TEST(Bounds, AreExactWhenNewAndRightAfterWaitIdle) {
  for_each_shape([](ThreadPool& pool, std::size_t bound) {
    for (int round = 0; round < 20; ++round) expect_room_for(pool, bound);
  });
}

TEST(Bounds, AreExactRightAfterGet) {
  for_each_shape([](ThreadPool& pool, std::size_t bound) {
    for (int round = 0; round < 20; ++round) {
      pool.submit([] {}).get();
      expect_room_for(pool, bound);
    }
  });
}

// The task says that it has ended, as one does just before its future settles, and then stalls.
TEST(Bounds, AreExactWithoutWaitingForAPreemptedWorker) {
  Gate preempted;
  Gate gate;
  Promise<void> promise;
  Future<void> future = promise.get_future();
  const auto state = detail::FutureAccess::take_state(future);
  ThreadPool pool({.core_threads = 1, .queue_capacity = 2});
  const Future<void> ending = pool.submit([&] {
    detail::note_ending(*state, detail::Outcome::value);
    preempted.pass();
  });
  preempted.await_arrivals();
  EXPECT_EQ(fill(pool, gate), 3U);
  preempted.open();
  gate.await_arrivals();
  EXPECT_EQ(fill(pool, gate), 0U);
  gate.open();
}

TEST(Bounds, AreExactWhilePaused) {
  for_each_shape([](ThreadPool& pool, std::size_t bound) {
    for (int round = 0; round < 3; ++round) {
      pool.pause();
      expect_room_for(pool, bound);
    }
  });
}

TEST(Bounds, DoNotCountCancelledTasks) {
  for_each_shape([](ThreadPool& pool, std::size_t bound) {
    Gate gate;
    std::vector<Future<void>> futures;
    pool.pause();
    futures.reserve(bound);
    for (std::size_t i = 0; i < bound; ++i) futures.push_back(pool.submit(gate.blocker()));
    for (Future<void>& future : futures) EXPECT_TRUE(future.cancel());
    expect_room_for(pool, bound);
    expect_room_for(pool, bound);
  });
}

TEST(Bounds, AreExactForRacingSubmitters) {
  for_each_shape([](ThreadPool& pool, std::size_t bound) {
    for (int round = 0; round < 3; ++round) {
      Gate start;
      Gate gate;
      std::atomic<std::size_t> admitted{0};
      std::vector<std::jthread> submitters(4);
      for (std::jthread& submitter : submitters) {
        submitter = std::jthread([&] {
          start.pass();
          admitted += fill(pool, gate);
        });
      }
      start.await_arrivals(submitters.size());
      start.open();
      submitters.clear();
      EXPECT_EQ(admitted.load(), bound);
      EXPECT_EQ(pool.stats().largest, pool.limits().max_threads);
      gate.open();
      pool.wait_idle();
    }
  });
}

TEST(Bounds, ACancelledTaskMakesRoomForExactlyOne) {
  Gate gate;
  ThreadPool pool({.core_threads = 1, .queue_capacity = 3});
  occupy(pool, gate);
  Future<void> queued = pool.submit(gate.blocker());
  EXPECT_EQ(fill(pool, gate), 2U);
  queued.cancel();
  EXPECT_EQ(fill(pool, gate), 1U);
  gate.open();
}

// A pool whose one worker is held at the gate, and whose one place is taken by `queued`.
class FullPool : public testing::Test {
 public:
  ThreadPool& make(PoolOptions options) {
    options.name = "orders";
    options.core_threads = 1;
    options.queue_capacity = 1;
    options.on_error = errors.error_handler();
    owned = std::make_unique<ThreadPool>(std::move(options));
    occupy(*owned, gate);
    queued = owned->submit(log.adder("queued"));
    return *owned;
  }
  // Lets everything run, and returns the log.
  std::string finish() {
    gate.open();
    owned->wait_idle();
    return log.text();
  }
  ~FullPool() override { gate.open(); }

  Log log;
  Log errors;
  Gate gate;
  std::unique_ptr<ThreadPool> owned;
  Future<void> queued;
};

TEST_F(FullPool, BlocksTheSubmitterByDefaultUntilThereIsRoom) {
  ThreadPool& pool = make({});
  Background submitter([&] { pool.execute(log.adder("late")); });
  EXPECT_FALSE(submitter.returned());
  gate.open();
  submitter.join();
  EXPECT_EQ(finish(), "queued late");
  EXPECT_EQ(pool.stats().rejected, 0U);
}

TEST_F(FullPool, WakesABlockedSubmitterOnACancellationALargerQueueOrALargerMax) {
  ThreadPool& pool = make({});
  for (const std::function<void()>& make_room : {std::function<void()>([&] { queued.cancel(); }),
                                                 {[&] { pool.resize({.queue_capacity = 2}); }},
                                                 {[&] { pool.resize({.max_threads = 2}); }}}) {
    Background submitter([&] { pool.execute(gate.blocker()); });
    EXPECT_FALSE(submitter.returned());
    make_room();
    submitter.join();
  }
  EXPECT_EQ(pool.stats().queued, 2U);
}

TEST_F(FullPool, WakesBlockedSubmittersWithARefusalAtShutdown) {
  ThreadPool& pool = make({});
  {
    const Background first(
        [&] { EXPECT_TRUE(throws<Rejected>([&] { pool.execute(log.adder("a")); })); });
    const Background second(
        [&] { EXPECT_FALSE(pool.try_execute_for(Duration::never(), log.adder("b"))); });
    pool.shutdown();
  }
  EXPECT_EQ(finish(), "queued");
}

TEST_F(FullPool, AdmitsItsOwnWorkersPastTheCapacityAndCountsThem) {
  ThreadPool pool({.core_threads = 1, .queue_capacity = 1});
  pool.execute([&] {
    for (const char* name : {"a", "b", "c"}) pool.execute(log.adder(name));
    EXPECT_FALSE(pool.try_execute(log.adder("tried")));
  });
  pool.wait_idle();
  EXPECT_EQ(log.text(), "a b c");
  EXPECT_EQ(pool.stats().overflowed, 2U);
}

TEST_F(FullPool, NeverHasItsOwnWorkerWaitForEverWhateverThePolicy) {
  ThreadPool pool({.core_threads = 1, .queue_capacity = 0, .when_full = WhenFull::reject});
  pool.execute([&] {
    EXPECT_FALSE(pool.try_execute_for(1ms, log.adder("timed")));
    EXPECT_TRUE(pool.try_execute_for(Duration::never(), log.adder("patient")));
  });
  pool.wait_idle();
  EXPECT_EQ(log.text(), "patient");
  EXPECT_EQ(pool.stats().overflowed, 1U);
}

TEST(Overflow, IsCountedExactlyHoweverDeepAndLetsNobodyElseIn) {
  constexpr std::size_t capacity = 2;
  constexpr std::size_t children = 3000;
  std::size_t ran = 0;
  ThreadPool pool({.core_threads = 1, .queue_capacity = capacity});
  pool.execute([&] {
    for (std::size_t i = 1; i < children; ++i) pool.execute([&, i] { EXPECT_EQ(++ran, i); });
    EXPECT_EQ(pool.stats().overflowed, children - 1 - capacity);
    std::jthread([&] { EXPECT_FALSE(pool.try_execute([] {})); }).join();
    pool.execute([&] { pool.execute([&] { ++ran; }); });  // this grandchild finds room
  });
  pool.wait_idle();
  EXPECT_EQ(ran, children);
  EXPECT_EQ(pool.stats().overflowed, children - capacity);
}

TEST_F(FullPool, RejectsWithItsNameStateAndCounts) {
  ThreadPool& pool = make({.when_full = WhenFull::reject});
  for (const char* part :
       {"\"orders\" is full", "state running", "threads 1, active 1, queued 1"}) {
    EXPECT_TRUE(throws<Rejected>([&] { pool.execute(log.adder("a")); }, part));
  }
  EXPECT_TRUE(throws<Rejected>([&] { pool.submit(log.adder("b")); }));
  EXPECT_EQ(finish(), "queued");
  EXPECT_EQ(pool.stats().rejected, 4U);
  EXPECT_EQ(errors.text(), "");
}

TEST_F(FullPool, RunsOnTheCallerWithoutHooksOrWorkerCounts) {
  ThreadPool& pool = make({.when_full = WhenFull::caller_runs, .before_task = log.adder("hook")});
  EXPECT_EQ(pool.submit([] { return std::this_thread::get_id(); }).get(),
            std::this_thread::get_id());
  pool.execute(thrower("bare"));
  pool.submit(thrower("unread"));
  EXPECT_EQ(errors.text(), "bare unread");
  EXPECT_EQ(finish(), "hook hook queued");
  const PoolStats stats = pool.stats();
  EXPECT_EQ(stats.ran_on_caller, 3U);
  EXPECT_EQ(stats.completed, 2U);
  EXPECT_EQ(stats.failed + stats.rejected, 0U);
}

TEST_F(FullPool, DiscardsTheNewTaskAndRejectsItsFuture) {
  ThreadPool& pool = make({.when_full = WhenFull::discard});
  pool.execute(log.adder("a"));
  pool.submit(log.adder("b"));
  Future<void> future = pool.submit(log.adder("c"));
  EXPECT_TRUE(future.done());
  EXPECT_TRUE(throws<Rejected>([&] { future.get(); }, "orders"));
  EXPECT_EQ(finish(), "queued");
  EXPECT_EQ(pool.stats().rejected, 3U);
  EXPECT_EQ(errors.text(), "");
}

TEST_F(FullPool, DiscardsTheOldestLiveTaskAndRejectsItsFuture) {
  ThreadPool& pool = make({.when_full = WhenFull::discard_oldest});
  pool.resize({.queue_capacity = 2});
  Future<void> oldest_live = pool.submit(log.adder("a"));
  queued.cancel();
  for (const char* name : {"b", "c", "d"}) pool.execute(log.adder(name));
  EXPECT_TRUE(throws<Rejected>([&] { oldest_live.get(); }, "orders"));
  EXPECT_EQ(finish(), "c d");
  EXPECT_EQ(pool.stats().rejected, 2U);
}

TEST_F(FullPool, WithNoQueueDiscardOldestDropsTheNewTask) {
  ThreadPool pool({.core_threads = 1, .queue_capacity = 0, .when_full = WhenFull::discard_oldest});
  occupy(pool, gate);
  EXPECT_TRUE(throws<Rejected>([&] { pool.submit(log.adder("a")).get(); }));
  gate.open();
}

TEST_F(FullPool, GivesRefusedTasksToTheHandlerOnTheSubmitterAlsoAfterShutdown) {
  std::vector<Task> refused;
  ThreadPool& pool =
      make({.on_rejected = [&, submitter = std::this_thread::get_id()](Task task, ThreadPool& by) {
        EXPECT_EQ(std::this_thread::get_id(), submitter);
        EXPECT_EQ(&by, owned.get());
        refused.push_back(std::move(task));
      }});
  const Future<void> run_later = pool.submit(log.adder("a"));
  pool.shutdown();
  const Future<void> dropped = pool.submit(log.adder("b"));
  ASSERT_EQ(refused.size(), 2U);
  EXPECT_FALSE(run_later.done());
  refused[0]();
  refused[0]();
  refused.clear();
  EXPECT_TRUE(run_later.done() && !run_later.cancelled());
  EXPECT_TRUE(dropped.cancelled());
  EXPECT_EQ(finish(), "a queued");
  EXPECT_EQ(pool.stats().rejected, 2U);
}

TEST_F(FullPool, LetsTheHandlerPassATaskToAnotherPoolOrThrow) {
  ThreadPool spare(1);
  ThreadPool& pool =
      make({.on_rejected = [&](Task task, ThreadPool&) { spare.execute(std::move(task)); }});
  pool.submit(log.adder("a")).get();
  spare.shutdown();
  EXPECT_TRUE(throws<Rejected>([&] { pool.submit(log.adder("b")); }, "shut down"));
  EXPECT_EQ(finish(), "a queued");
}

// NOLINTBEGIN(bugprone-use-after-move): that is the promise under test
TEST_F(FullPool, TryFormsIgnoreThePolicyAndLeaveTheCallableUnmoved) {
  ThreadPool& pool = make({.when_full = WhenFull::caller_runs});
  auto body = [this, name = std::make_unique<std::string>("mine")] {
    log.add(name ? *name : "moved");
  };
  const auto start = std::chrono::steady_clock::now();
  EXPECT_FALSE(pool.try_execute(std::move(body)));
  EXPECT_FALSE(pool.try_submit(std::move(body)));
  EXPECT_FALSE(pool.try_execute_for(-1s, std::move(body)));
  EXPECT_FALSE(pool.try_execute_for(3ms, std::move(body)));
  EXPECT_FALSE(pool.try_submit_for(3ms, std::move(body)));
  EXPECT_TRUE(std::chrono::steady_clock::now() - start >= 6ms);
  EXPECT_EQ(pool.stats().rejected, 5U);

  Background patient([&] { pool.try_submit_for(patience, std::move(body)).value().get(); });
  gate.open();
  patient.join();
  EXPECT_EQ(finish(), "queued mine");
}
// NOLINTEND(bugprone-use-after-move)

TEST(ShutDownPool, ThrowsOrDiscardsAccordingToItsPolicyAndRunsNothing) {
  Log log;
  for (const WhenFull policy : {WhenFull::block, WhenFull::reject, WhenFull::caller_runs,
                                WhenFull::discard, WhenFull::discard_oldest}) {
    ThreadPool pool({.core_threads = 1, .when_full = policy});
    pool.shutdown();
    const bool discards = policy == WhenFull::discard || policy == WhenFull::discard_oldest;
    EXPECT_NE(static_cast<bool>(throws<Rejected>([&] { pool.execute(log.adder("a")); })), discards);
    EXPECT_TRUE(throws<Rejected>([&] { pool.submit(log.adder("b")).get(); }, "state terminated"));
    EXPECT_FALSE(pool.try_execute(log.adder("c")));
    EXPECT_EQ(pool.stats().rejected, 3U);
  }
  EXPECT_EQ(log.text(), "");
}

}  // namespace
}  // namespace crewpool::test
