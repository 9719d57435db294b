// Pausing, waiting, and every way for a pool to end.

#include <crewpool/pool/priority_queue.hpp>

#include <algorithm>
#include <array>
#include <random>

#include "support/support.hpp"

namespace crewpool::test {
namespace {

using namespace std::chrono_literals;

class Lifecycle : public testing::Test {
 public:
  Log log;
  Gate gate;
};
using Pause = Lifecycle;

TEST_F(Lifecycle, ShutdownDoesNotWaitRefusesNewWorkAndFinishesTheQueue) {
  ThreadPool pool(1);
  pool.execute([&](const std::stop_token& token) {
    gate.pass();
    EXPECT_FALSE(token.stop_requested());
    EXPECT_TRUE(throws<Rejected>([&] { pool.execute(log.adder("child")); }, "state shutdown"));
  });
  pool.execute(log.adder("queued"));
  EXPECT_EQ(pool.state(), RunState::running);
  EXPECT_FALSE(pool.await_termination(0s));
  pool.shutdown();
  pool.shutdown();
  EXPECT_EQ(pool.state(), RunState::shutdown);
  EXPECT_TRUE(throws<Rejected>([&] { pool.execute(log.adder("late")); }));
  EXPECT_FALSE(pool.await_termination(-1s));
  EXPECT_FALSE(pool.await_termination(2ms));
  gate.open();
  EXPECT_TRUE(pool.await_termination(std::chrono::hours::max()));
  EXPECT_EQ(log.text(), "queued");
  EXPECT_EQ(pool.stats().threads, 0U);
}

TEST_F(Lifecycle, StatesOnlyAdvance) {
  ThreadPool pool(1);
  occupy(pool, gate);
  pool.shutdown();
  pool.shutdown_now();
  pool.shutdown();
  EXPECT_EQ(pool.state(), RunState::stop);
  gate.open();
  pool.close();
  EXPECT_TRUE(pool.shutdown_now().empty());
  pool.shutdown();
  pool.pause();
  pool.resume();
  pool.wait_idle();
  pool.close();
  EXPECT_EQ(pool.state(), RunState::terminated);
  EXPECT_TRUE(pool.await_termination(0s));
}

TEST_F(Lifecycle, ShutdownNowStopsRunningTasksAndHandsBackTheRestInOrder) {
  ThreadPool pool(2);
  const auto until_stopped = [&](const std::stop_token& token) {
    gate.pass();
    await_stop(token);
  };
  pool.execute(until_stopped);
  const Future<void> running = pool.submit(until_stopped);
  gate.await_arrivals(2);
  pool.execute(log.adder("a"));
  pool.submit(log.adder("cancelled")).cancel();
  const Future<void> run_by_hand = pool.submit(log.adder("b"));
  const Future<void> dropped = pool.submit(log.adder("c"));

  std::vector<Task> tasks = pool.shutdown_now();
  gate.open();
  EXPECT_TRUE(pool.await_termination(patience));
  EXPECT_FALSE(running.cancelled());
  ASSERT_EQ(tasks.size(), 3U);
  tasks[0]();
  tasks[1]();
  EXPECT_FALSE(dropped.done());
  tasks.clear();
  EXPECT_EQ(log.text(), "a b");
  EXPECT_TRUE(run_by_hand.done() && !run_by_hand.cancelled());
  EXPECT_TRUE(dropped.cancelled());
}

TEST_F(Lifecycle, AHandedBackTaskOutlivesItsPoolAndCanBeCancelledOrResubmitted) {
  auto pool = std::make_unique<ThreadPool>(1);
  pool->pause();
  Future<void> cancelled = pool->submit(log.adder("a"));
  Future<void> resubmitted = pool->submit(log.adder("b"));
  std::vector<Task> tasks = pool->shutdown_now();
  pool.reset();
  EXPECT_TRUE(cancelled.cancel());
  ThreadPool next(1);
  for (Task& task : tasks) next.execute(std::move(task));
  resubmitted.get();
  EXPECT_EQ(log.text(), "b");
}

TEST_F(Lifecycle, ATaskThatStartsAfterShutdownNowStartsStopped) {
  ThreadPool pool({.core_threads = 1, .before_task = gate.blocker()});
  Future<bool> stopped =
      pool.submit([](const std::stop_token& token) { return token.stop_requested(); });
  gate.await_arrivals();
  EXPECT_TRUE(pool.shutdown_now().empty());
  gate.open();
  EXPECT_TRUE(stopped.get());
}

TEST_F(Lifecycle, TheTerminatedHookRunsOnceAfterTheWorkersAndBeforeWaitersWake) {
  ThreadPool pool({.core_threads = 2,
                   .prestart = true,
                   .on_thread_stop = log.adder("stop"),
                   .on_terminated = [&] {
                     log.add("terminated");
                     gate.pass();
                   }});
  const Background closer([&] { pool.shutdown(); });
  gate.await_arrivals();
  EXPECT_EQ(pool.state(), RunState::tidying);
  EXPECT_FALSE(pool.await_termination(1ms));
  gate.open();
  pool.close();
  EXPECT_EQ(log.text(), "stop stop terminated");
}

TEST_F(Lifecycle, APoolThatNeverRanTerminatesAtOnce) {
  ThreadPool pool({.on_terminated = log.adder("terminated")});
  pool.shutdown();
  EXPECT_TRUE(pool.await_termination(0s));
  EXPECT_EQ(log.text(), "terminated");
}

TEST_F(Lifecycle, CancellingAfterShutdownDoesNotHoldUpTermination) {
  ThreadPool pool(1);
  occupy(pool, gate);
  Future<void> queued = pool.submit(log.adder("ran"));
  pool.shutdown();
  EXPECT_TRUE(queued.cancel());
  gate.open();
  EXPECT_TRUE(pool.await_termination(patience));
  EXPECT_EQ(log.text(), "");
}

TEST_F(Lifecycle, CloseRefusesOutsidersButRunsChildrenOnEveryThread) {
  Gate meeting;
  ThreadPool pool({.core_threads = 3, .prestart = true});
  pool.execute([&] {
    gate.pass();
    occupy(pool, meeting, 2);
    meeting.open();
    pool.execute([&] { pool.execute(log.adder("grandchild")); });
  });
  Background first([&] { pool.close(); });
  const Background second([&] { pool.close(); });
  EXPECT_TRUE(eventually([&] { return pool.state() == RunState::shutdown; }));
  EXPECT_TRUE(throws<Rejected>([&] { pool.execute(log.adder("outsider")); }));
  gate.open();
  first.join();
  EXPECT_EQ(log.text(), "grandchild");
  EXPECT_EQ(pool.state(), RunState::terminated);
}

TEST_F(Lifecycle, TheDestructorJoinsEveryThreadRetiredOnesIncluded) {
  {
    ThreadPool pool({.core_threads = 2,
                     .max_threads = 4,
                     .queue_capacity = 0,
                     .keep_alive = 0s,
                     .on_thread_start = [&] {
                       thread_local const auto at_exit = on_destruction(log.adder("exit"));
                     }});
    occupy(pool, gate, 4);
    gate.open();
    EXPECT_TRUE(settles_at(pool, 2));
  }
  EXPECT_EQ(log.text(), "exit exit exit exit");
}

TEST_F(Lifecycle, WaitIdleCoversChildrenAndCapturesAndLeavesThePoolUsable) {
  ThreadPool pool(2);
  pool.wait_idle();
  pool.execute([&] {
    pool.execute([capture = on_destruction([&] {
                    gate.pass();
                    log.add("freed");
                  })] {});
  });
  gate.await_arrivals();
  Background waiter([&] {
    pool.wait_idle();
    log.add("idle");
  });
  gate.open();
  waiter.join();
  pool.submit(log.adder("again")).get();
  EXPECT_EQ(log.text(), "freed idle again");
}

TEST_F(Lifecycle, AWorkerCannotWaitForItsOwnPoolButCanForAnother) {
  ThreadPool other(1);
  ThreadPool pool(1);
  pool.execute([&] {
    EXPECT_TRUE(throws<std::logic_error>([&] { pool.wait_idle(); }, "wait_idle"));
    EXPECT_TRUE(throws<std::logic_error>([&] { pool.await_termination(0s); }, "await_termination"));
    other.execute(log.adder("other"));
    other.wait_idle();
    log.add("own");
  });
  pool.close();
  EXPECT_EQ(log.text(), "other own");
}

// The last thread to end opens `gone`, which is as near to joining them as a test can get.
std::unique_ptr<ThreadPool> doomed_pool(Log& log, Gate& gone) {
  return std::make_unique<ThreadPool>(PoolOptions{.core_threads = 1, .on_terminated = [&] {
                                                    log.add("terminated");
                                                    thread_local const auto at_exit =
                                                        on_destruction([&] { gone.open(); });
                                                  }});
}

TEST_F(Lifecycle, ATaskMayDestroyItsPoolAndAcceptedWorkStillRuns) {
  Gate gone;
  std::unique_ptr<ThreadPool> pool = doomed_pool(log, gone);
  pool->execute([&] {
    gate.pass();
    pool.reset();
    log.add("destroyed");
  });
  pool->execute(log.adder("queued"));
  gate.open();
  gone.pass();
  EXPECT_EQ(log.text(), "destroyed queued terminated");
}

TEST_F(Lifecycle, ACaptureMayBeThePoolsLastOwner) {
  Gate gone;
  std::shared_ptr<ThreadPool> pool = doomed_pool(log, gone);
  const Future<void> future = pool->submit([this, pool] { gate.pass(); });
  pool->execute(log.adder("queued"));
  pool.reset();
  gate.open();
  gone.pass();
  EXPECT_TRUE(future.done());
  EXPECT_EQ(log.text(), "queued terminated");
}

TEST_F(Lifecycle, TheRejectionHandlerMayDestroyThePool) {
  std::unique_ptr<ThreadPool> pool;
  auto handler = [&, capture = on_destruction(log.adder("freed"))](Task task, ThreadPool&) {
    pool.reset();
    task();
  };
  pool = std::make_unique<ThreadPool>(PoolOptions{.on_rejected = std::move(handler)});
  pool->shutdown();
  pool->execute(log.adder("ran"));
  EXPECT_EQ(log.text(), "ran freed");
}

TEST_F(Pause, LetsRunningTasksFinishStartsNoOthersAndCallsBackOnceQuiet) {
  ThreadPool pool(2);
  pool.execute([&] {
    gate.pass();
    log.add("running");
  });
  gate.await_arrivals();
  pool.pause(log.adder("quiet"));
  const Future<void> held = pool.submit(log.adder("held"));
  EXPECT_EQ(log.text(), "");
  gate.open();
  log.await(2);
  EXPECT_FALSE(held.wait_for(5ms));
  EXPECT_EQ(pool.stats().active, 0U);
  EXPECT_EQ(pool.stats().queued, 1U);
  pool.pause(log.adder("still"));
  log.await(3);
  pool.resume();
  pool.wait_idle();
  EXPECT_EQ(log.text(), "running quiet still held");
}

TEST_F(Pause, DropsTheCallbackIfThePoolResumesFirst) {
  ThreadPool pool(1);
  occupy(pool, gate);
  pool.pause([this, capture = on_destruction(log.adder("dropped"))] { log.add("quiet"); });
  pool.resume();
  gate.open();
  pool.close();
  EXPECT_EQ(log.text(), "dropped");
}

TEST_F(Pause, MayBeEndedByItsOwnCallback) {
  ThreadPool pool(1);
  occupy(pool, gate);
  pool.pause([&] { pool.resume(); });
  const Future<void> held = pool.submit([] {});
  gate.open();
  EXPECT_TRUE(held.wait_for(patience));
}

TEST_F(Pause, EndsAtShutdownCloseAndDestruction) {
  const auto paused = [&](const char* name) {
    auto pool = std::make_unique<ThreadPool>(1);
    pool->pause();
    pool->execute(log.adder(name));
    return pool;
  };
  const auto pool = paused("shutdown");
  pool->shutdown();
  EXPECT_TRUE(pool->await_termination(patience));
  paused("close")->close();
  paused("destructor");
  EXPECT_EQ(log.text(), "shutdown close destructor");
}

TEST_F(Pause, OutlastingTheKeepAliveStrandsNothing) {
  ThreadPool pool({.core_threads = 1, .keep_alive = 1ms, .core_timeout = true});
  pool.pause();
  const Future<void> held = pool.submit([] {});
  EXPECT_FALSE(held.wait_for(10ms));
  pool.resume();
  EXPECT_TRUE(held.wait_for(patience));
  EXPECT_TRUE(settles_at(pool, 0));
}

// Three threads submit and cancel, while a fourth resizes, pauses and at last ends the pool.
class Storm {
 public:
  Storm(WhenFull policy, bool custom, unsigned seed)
      : seed_(seed),
        pool_({.core_threads = 1,
               .max_threads = 3,
               .queue_capacity = 4,
               .keep_alive = 20us,
               .growth = seed % 2 == 0 ? Growth::queue_first : Growth::threads_first,
               .when_full = policy,
               .queue = custom ? std::make_shared<PriorityQueue>() : nullptr}) {}

  void run() {
    {
      const std::jthread a([this] { submit(0); });
      const std::jthread b([this] { submit(1); });
      const std::jthread c([this] { submit(2); });
      disturb();
    }
    ASSERT_TRUE(pool_.await_termination(patience));
    EXPECT_EQ(std::count_if(tickets_.begin(), tickets_.end(), has_one_fate), total);
    EXPECT_EQ(pool_.stats().queued, 0U);
  }

 private:
  static constexpr std::size_t total = 600;

  struct Ticket {
    Future<void> future;
    int runs = 0;
    bool refused = false;
    bool cancelled = false;
  };

  static bool has_one_fate(Ticket& ticket) {
    if (ticket.refused) return ticket.runs == 0;
    if (!ticket.future.done()) return false;
    if (ticket.cancelled) return ticket.future.cancelled() && ticket.runs <= 1;
    return ticket.runs == (throws<Rejected>([&] { ticket.future.get(); }) ? 0 : 1);
  }

  void submit(std::size_t first) {
    for (std::size_t i = first; i < total; i += 3, ++submitted_) {
      Ticket& ticket = tickets_.at(i);
      try {
        ticket.future = pool_.submit([&ticket] { ++ticket.runs; });
        ticket.cancelled = i % 5 == 0 && ticket.future.cancel();
      } catch (const Rejected&) {
        ticket.refused = true;
      }
      if (i % 8 == 0) std::this_thread::yield();
    }
  }

  void disturb() {
    std::minstd_rand random(seed_);
    while (submitted_ < total / 2) {
      pool_.resize({.core_threads = random() % 2,
                    .max_threads = 1 + random() % 3,
                    .queue_capacity = random() % 8});
      pool_.pause();
      pool_.resume();
      std::this_thread::yield();
    }
    if (seed_ % 3 == 0) pool_.shutdown();
    if (seed_ % 3 == 1) pool_.close();
    if (seed_ % 3 != 2) return;
    for (Task& task : pool_.shutdown_now()) task();
  }

  std::array<Ticket, total> tickets_;
  std::atomic<std::size_t> submitted_{0};
  unsigned seed_;
  ThreadPool pool_;
};

TEST(Races, EveryTaskHasOneFateWhateverThePolicyAndHoweverThePoolEnds) {
  for (const WhenFull policy : {WhenFull::block, WhenFull::reject, WhenFull::caller_runs,
                                WhenFull::discard, WhenFull::discard_oldest}) {
    for (unsigned seed = 0; seed < 12; ++seed) {
      SCOPED_TRACE(testing::Message() << "policy " << static_cast<int>(policy) << ", " << seed);
      Storm(policy, /*custom=*/seed >= 6, seed).run();
    }
  }
}

}  // namespace
}  // namespace crewpool::test
