// What the system may do to a process: stop it, signal it, set its clock, fork it and end it.

#include <pthread.h>
#include <sys/prctl.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <print>

#include "support/interposers.hpp"
#include "support/process.hpp"

namespace crewpool::test {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

constexpr auto stall = 100ms;

// Stops the process while threads sleep in each kind of wait.
bool carries_on_after_a_stop() {
  std::atomic<int> runs = 0;
  Gate gate;
  ThreadPool pool({.core_threads = 1, .queue_capacity = 1});
  Scheduler scheduler;
  DelayQueue<int> queue;
  occupy(pool, gate);
  const Future<void> queued = pool.submit([&] { ++runs; });
  const Background submitter([&] { pool.execute([&] { ++runs; }); });
  const Background waiter([&] { runs += queued.wait_for(1h); });
  const Background consumer([&] { runs += queue.poll(1h).value_or(0); });
  const auto far = scheduler.schedule(1h, [] {});
  const auto series = scheduler.schedule_at_fixed_rate(0s, stall / 10, [] {});
  auto meanwhile = scheduler.schedule(stall / 2, [&] { ++runs; });

  std::raise(SIGSTOP);

  const bool still_waiting = !submitter.returned() && !waiter.returned() && !consumer.returned();
  meanwhile.get();
  const bool counted = eventually([&] { return series.counts().misses >= 5; });
  gate.open();
  queue.push(1, 0s);
  return still_waiting && counted && eventually([&] { return runs == 5; }) && !far.done();
}

TEST(StoppedProcess, CarriesOnWithNoWaitCutShortAndCountsTheRunsThatItMissed) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(patience.count());
    _exit(carries_on_after_a_stop() ? 0 : 1);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, WUNTRACED), child);
  ASSERT_TRUE(WIFSTOPPED(status));
  let_pass(stall);
  kill(child, SIGCONT);
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST(Signals, CutNoWaitShort) {
  static std::atomic<int> handled = 0;
  struct sigaction interrupting{};  // without SA_RESTART
  interrupting.sa_handler = [](int) { ++handled; };
  ASSERT_EQ(sigaction(SIGUSR1, &interrupting, nullptr), 0);

  Gate gate;
  ThreadPool pool({.core_threads = 1, .queue_capacity = 0, .block_signals = false});
  const pthread_t worker = pool.submit(pthread_self).get();
  Scheduler scheduler(pool);
  const std::jthread storm([worker, waiter = pthread_self()](const std::stop_token& token) {
    for (; !token.stop_requested(); let_pass(200us)) {
      for (const pthread_t thread : {worker, waiter}) pthread_kill(thread, SIGUSR1);
    }
  });
  constexpr auto span = 20ms;
  const auto waits_it_out = [&](const std::function<bool()>& gives_up) {
    const auto start = Steady::now();
    return gives_up() && Steady::now() - start >= span;
  };
  EXPECT_TRUE(waits_it_out([&] { return scheduler.schedule(span, [] { return true; }).get(); }));
  const Future<void> blocked = pool.submit(gate.blocker());
  EXPECT_TRUE(waits_it_out([&] { return !blocked.wait_for(span); }));
  EXPECT_TRUE(waits_it_out([&] { return !pool.try_execute_for(span, [] {}); }));
  EXPECT_TRUE(waits_it_out([&] { return !pool.await_termination(span); }));
  EXPECT_TRUE(waits_it_out([&] { return !scheduler.await_termination(span); }));
  EXPECT_TRUE(waits_it_out([&] { return !DelayQueue<int>().poll(span); }));
  EXPECT_TRUE(eventually([] { return handled > 0; }));
  gate.open();
}

sigset_t only(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

bool blocks(int signal) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return sigismember(&mask, signal) == 1;
}

TEST(Signals, StartingAThreadDeliversNoneThatTheSubmitterBlocks) {
  std::jthread([] {
    const sigset_t profiling = only(SIGPROF);
    pthread_sigmask(SIG_BLOCK, &profiling, nullptr);
    pthread_kill(pthread_self(), SIGPROF);  // ends the process if it is delivered
    EXPECT_EQ(ThreadPool(1).prestart(), 1U);
    int pending = 0;
    EXPECT_EQ(sigwait(&profiling, &pending), 0);
  }).join();
}

TEST(Signals, AWorkerInheritsWhatTheProgramSetAndNotWhatTheLibraryDid) {
  std::jthread([] {
    const sigset_t hangup = only(SIGHUP);
    pthread_sigmask(SIG_BLOCK, &hangup, nullptr);
    const auto inheritance = [] {
      return std::tuple(blocks(SIGHUP), blocks(SIGTERM), prctl(PR_GET_TIMERSLACK));
    };
    ThreadPool started_by_a_timekeeper({.core_threads = 1, .block_signals = false});
    EXPECT_EQ(Scheduler(started_by_a_timekeeper).submit(inheritance).get(), inheritance());
    ThreadPool started_by_a_worker({.core_threads = 1, .block_signals = false});
    Scheduler().submit([&] { started_by_a_worker.prestart(); }).get();
    EXPECT_EQ(started_by_a_worker.submit(inheritance).get(), inheritance());
  }).join();
}

struct OnTheHour {
  static std::optional<WallTime> next(WallTime after) {
    return std::chrono::floor<std::chrono::hours>(after) + 1h;
  }
};

// The clocks are real, and so are the threads that sleep on them.
class WallClockStep : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_linux_back_end()) GTEST_SKIP() << "only futex waits follow these steps";
    const auto now = std::chrono::floor<std::chrono::seconds>(scheduler.wall_now());
    step_wall_clock(std::chrono::floor<std::chrono::hours>(now) + 10min - now);
  }
  // The timekeeper has had its chance to start whatever is due.
  void let_it_look() {
    scheduler.schedule(10ms, [] {}).get();
  }

  Scheduler scheduler;
};

TEST_F(WallClockStep, ForwardWakesAWallClockJobAndNothingElse) {
  const auto at_a_time = scheduler.schedule_at(scheduler.wall_now() + 24h, [] {});
  const auto after_a_delay = scheduler.schedule(1h, [] {});
  const Background waiter([&] { after_a_delay.wait_for(1h); });
  let_it_look();
  step_wall_clock(24h);
  EXPECT_TRUE(at_a_time.wait_for(patience));
  let_it_look();
  EXPECT_FALSE(waiter.returned());
  scheduler.shutdown();
}

TEST_F(WallClockStep, BackHoldsUpAWallClockJobAndNothingElse) {
  const WallTime time = scheduler.wall_now() + 30min;
  auto at_a_time = scheduler.schedule_at(time, [&] { return scheduler.wall_now(); });
  const auto after_a_delay = scheduler.schedule(20ms, [] {});
  step_wall_clock(-24h);
  EXPECT_TRUE(after_a_delay.wait_for(patience));
  step_wall_clock(1h);
  let_it_look();
  EXPECT_FALSE(at_a_time.done());
  step_wall_clock(24h);
  EXPECT_GE(at_a_time.get(), time);
}

TEST_F(WallClockStep, CostsASeriesOneLateRunAndRepeatsNoInstant) {
  const auto series = scheduler.schedule(OnTheHour(), [] {});
  const auto comes_to = [&](std::uint64_t runs) {
    return eventually([&] { return series.counts().runs == runs && series.next_due(); });
  };
  step_wall_clock(5h);
  ASSERT_TRUE(comes_to(1));
  for (const auto step : {-3h, 1h, 1h, 1h}) {
    step_wall_clock(step);
    let_it_look();
  }
  EXPECT_EQ(series.counts().runs, 1U);
  step_wall_clock(1h);
  EXPECT_TRUE(comes_to(2));
  EXPECT_EQ(series.counts().misses, 4U);
}

bool pool_works() {
  return ThreadPool(1).submit([] { return true; }).get();
}

// The usual way to give a child a pool. In a new process, so that no pool came before the handler.
void replace_a_pool_in_a_fork_handler() {
  static std::optional<ThreadPool> pool;
  pthread_atfork(nullptr, nullptr, [] {
    alarm(patience.count());
    pool.emplace(1);
  });
  pool.emplace(1).prestart();
  _exit(holds_after_fork([] { return pool->state() == RunState::running; }) ? 0 : 1);
}

TEST(ForkDeathTest, AHandlerThatIsOlderThanThePoolMayReplaceIt) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(replace_a_pool_in_a_fork_handler(), testing::ExitedWithCode(0), "");
}

TEST(Fork, FindsTheSlabsInOnePieceWhileOtherThreadsUseThem) {
#ifdef CREWPOOL_SANITIZED
  GTEST_SKIP() << "a sanitizer's own allocator may be locked in the child";
#endif
  const auto churn = [] { return std::vector<Promise<int>>(1000).size() == 1000; };
  const std::jthread other([&](const std::stop_token& token) {
    while (!token.stop_requested()) churn();
  });
  for (int i = 0; i < 100; ++i) ASSERT_TRUE(holds_after_fork(churn));
}

// Uses a bit of everything that keeps state in statics or thread-locals.
bool library_works() {
  ContextLocal<bool> local;
  const auto scope = local.set(true);
  Scheduler scheduler;
  ThreadPool pool(1);
  return scheduler.schedule(0s, [] {}, {.jitter = 1us})
      .then(pool, [&] { return *local.get() && pool_works(); })
      .get();
}

TEST(ThreadLocals, MayUseTheLibraryAsTheyAreDestroyedBeforeOrAfterItsOwn) {
  std::atomic<int> successes = 0;
  const auto use = [&] { successes += library_works(); };
  const auto live = [&] {
    thread_local const auto older = on_destruction(use);
    use();
    thread_local const auto younger = on_destruction(use);
  };
  std::jthread(live).join();
  ThreadPool(1).execute(live);
  EXPECT_EQ(successes, 6);
}

TEST(ThreadLocals, OfARetiringWorkerMayUseItsPoolAndDestroyIt) {
  Log log;
  Gate gate;
  auto pool = std::make_shared<ThreadPool>(
      PoolOptions{.core_threads = 0, .keep_alive = 0s, .on_terminated = log.adder("terminated")});
  pool->execute([&, pool] {
    thread_local const auto owner =
        on_destruction([&log, pool] { pool->submit(log.adder("ran")).get(); });
    gate.pass();
  });
  pool.reset();
  gate.open();
  EXPECT_EQ(log.await(2), (Strings{"ran", "terminated"}));
}

void exit_with_statics_around_the_pool() {
  static Future<int> outlives_its_pool;
  static const auto older = on_destruction(
      [] { std::print(stderr, "{:d} {:d}", outlives_its_pool.get(), library_works()); });
  static ThreadPool pool(1);
  static Scheduler scheduler(pool);
  static const auto younger = on_destruction([] {
    outlives_its_pool = scheduler.submit([] { return 6; }).then(pool, [](int n) { return 7 * n; });
  });
  library_works();
  std::exit(0);  // NOLINT(concurrency-mt-unsafe)
}

TEST(StaticsDeathTest, MayUseTheLibraryAsTheyAreDestroyedBeforeOrAfterAPool) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_with_statics_around_the_pool(), testing::ExitedWithCode(0), "42 1");
}

}  // namespace
}  // namespace crewpool::test
