// The worker threads: factories, starts that fail or are slow, and what the system sees of them.

#include <algorithm>
#include <array>
#include <list>
#include <optional>

#ifdef __linux__
#include <pthread.h>
#include <csignal>
#endif

#include "support/support.hpp"

namespace crewpool::test {
namespace {

using namespace std::chrono_literals;

class Threads : public testing::Test {
 public:
  // Starts threads, or else fails in the way that `failure` says.
  std::function<std::thread(std::function<void()>)> factory() {
    return [this](std::function<void()> body) {
      if (failure == Failure::throws) throw std::runtime_error("no threads today");
      return failure == Failure::none ? std::thread(std::move(body)) : std::thread();
    };
  }

  enum class Failure { none, throws, returns_nothing };
  Failure failure = Failure::none;
  Log log;
  Gate gate;
};

TEST_F(Threads, ComeFromTheFactory) {
  ThreadPool pool({.core_threads = 1, .thread_factory = [&](std::function<void()> body) {
                     return std::thread([this, body = std::move(body)] {
                       log.add("enter");
                       body();
                       log.add("leave");
                     });
                   }});
  pool.execute(log.adder("task"));
  pool.close();
  EXPECT_EQ(log.text(), "enter task leave");
}

TEST_F(Threads, KnowTheirIndexOnlyInTheirOwnPool) {
  ThreadPool other(1);
  ThreadPool pool(3);
  EXPECT_FALSE(pool.worker_index());
  EXPECT_FALSE(other.submit([&] { return pool.worker_index(); }).get());
  std::array<int, 3> scratch{};
  for (int i = 0; i < 3; ++i) {
    pool.execute([&] {
      ++scratch.at(*pool.worker_index());
      gate.pass();
    });
  }
  gate.await_arrivals(3);
  EXPECT_EQ(scratch, (std::array{1, 1, 1}));
  gate.open();
}

TEST_F(Threads, WithNoneToBeHadATaskIsRefusedAndALaterOneTriesAgain) {
  ThreadPool pool({.core_threads = 1, .thread_factory = factory()});
  for (const Failure how : {Failure::throws, Failure::returns_nothing}) {
    failure = how;
    EXPECT_TRUE(throws<Rejected>([&] { pool.execute(log.adder("refused")); }, "start a thread"));
    EXPECT_FALSE(pool.try_submit(log.adder("refused")));
    EXPECT_EQ(pool.prestart(), 0U);
  }
  const PoolStats stats = pool.stats();
  EXPECT_EQ(stats.failed_thread_starts, 6U);
  EXPECT_EQ(stats.rejected, 4U);
  EXPECT_EQ(stats.threads + stats.largest + stats.queued, 0U);
  failure = Failure::none;
  pool.execute(log.adder("ran"));
  pool.close();
  EXPECT_EQ(log.text(), "ran");
}

TEST_F(Threads, PrestartDoesNotReplaceThoseThatRetireMeanwhile) {
  std::optional<ThreadPool> pool;
  int starts = 0;
  const auto after_the_last_has_retired = [&](std::function<void()> body) {
    return ++starts < 5 && settles_at(*pool, 0) ? std::thread(std::move(body)) : std::thread();
  };
  pool.emplace(PoolOptions{.core_threads = 3,
                           .keep_alive = std::chrono::microseconds(1),
                           .core_timeout = true,
                           .thread_factory = after_the_last_has_retired});
  EXPECT_EQ(pool->prestart(), 3U);
}

// The worker races the one submitter that its going idle wakes.
TEST(Races, TheLastWorkerToRetireLeavesNoSubmitterBlocked) {
  for (int round = 0; round < 100 && !HasFailure(); ++round) {
    Gate gate;
    std::atomic<int> starts = 0;
    const auto only_one = [&](std::function<void()> body) {
      return starts++ == 0 ? std::thread(std::move(body)) : std::thread();
    };
    ThreadPool pool({.core_threads = 0,
                     .max_threads = 1,
                     .queue_capacity = 0,
                     .keep_alive = Duration::zero(),
                     .thread_factory = only_one});
    occupy(pool, gate);
    std::list<Background> submitters;
    for (int i = 0; i < 8; ++i) {
      submitters.emplace_back([&] { pool.try_execute_for(2 * patience, [] {}); });
    }
    gate.open();
    EXPECT_TRUE(eventually([&] { return std::ranges::all_of(submitters, &Background::returned); }));
    pool.shutdown();
  }
}

TEST_F(Threads, AFailedStartLeavesTheTaskToTheExistingWorker) {
  ThreadPool pool({.core_threads = 2, .queue_capacity = 1, .thread_factory = factory()});
  occupy(pool, gate);
  failure = Failure::throws;
  pool.execute(log.adder("queued"));
  EXPECT_FALSE(pool.try_execute(log.adder("refused")));
  EXPECT_EQ(pool.stats().failed_thread_starts, 2U);
  failure = Failure::none;
  pool.submit(log.adder("retried")).get();
  EXPECT_EQ(pool.stats().threads, 2U);
  gate.open();
  pool.close();
  EXPECT_EQ(log.text(), "retried queued");
}

// The pool's second thread start waits at a gate.
class SlowStart : public Threads {
 protected:
  ThreadPool& make(PoolOptions options) {
    options.thread_factory = [this](std::function<void()> body) {
      if (++starts_ != 2) return std::thread(std::move(body));
      second_start.pass();
      return factory()(std::move(body));
    };
    return pool_.emplace(std::move(options));
  }

  // The first worker falls asleep while a second is being started for a long task.
  void expect_the_sleeper_to_retire(Duration keep_alive, const PoolLimits& meanwhile) {
    ThreadPool& pool =
        make({.core_threads = 1, .max_threads = 2, .queue_capacity = 0, .keep_alive = keep_alive});
    Gate first_task;
    Sleeper first_worker;
    pool.execute([&] {
      first_task.pass();
      first_worker.enrol();
    });
    const Background submitter([&] { pool.execute(gate.blocker()); });
    second_start.await_arrivals();
    pool.resize(meanwhile);
    first_task.open();
    EXPECT_TRUE(eventually([&] { return pool.stats().active == 0; }));
    first_worker.await_sleep();
    second_start.open();
    gate.await_arrivals();
    EXPECT_TRUE(settles_at(pool, 1));
    EXPECT_EQ(pool.stats().active, 1U);
    gate.open();
  }

  Gate second_start;

 private:
  std::atomic<int> starts_ = 0;
  std::optional<ThreadPool> pool_;
};

TEST_F(SlowStart, PastTheCoreLetsASleeperRetire) {
  expect_the_sleeper_to_retire(Duration::zero(), {});
}

TEST_F(SlowStart, PastALoweredMaxRetiresASleeper) {
  expect_the_sleeper_to_retire(Duration::never(), {.core_threads = 0, .max_threads = 1});
}

TEST_F(SlowStart, ThatFailsLeavesItsPlaceToABlockedSubmitter) {
  ThreadPool& pool = make({.core_threads = 2, .queue_capacity = 0});
  failure = Failure::returns_nothing;
  occupy(pool, gate);
  const Background failing([&] { EXPECT_FALSE(pool.try_execute([] {})); });
  second_start.await_arrivals();
  const Background blocked([&] { pool.execute(log.adder("ran")); });
  second_start.open();
  EXPECT_EQ(log.await(1), Strings{"ran"});
  gate.open();
}

// Or else submitters whose starts fail slowly would keep each other trying.
TEST_F(SlowStart, IsNoReasonForAnotherSubmitterToRepeatItsOwn) {
  std::atomic<int> starts = 0;
  const auto only_one = [&](std::function<void()> body) {
    const int number = ++starts;
    if (number == 2) second_start.pass();
    return number == 1 ? std::thread(std::move(body)) : std::thread();
  };
  ThreadPool pool({.core_threads = 3, .queue_capacity = 0, .thread_factory = only_one});
  occupy(pool, gate);
  const Background slow([&] { pool.try_execute([] {}); });
  second_start.await_arrivals();
  EXPECT_FALSE(pool.try_execute_for(60ms, [] {}));
  EXPECT_LE(pool.stats().failed_thread_starts, 2U);  // one as it came, and one as it gave up
  second_start.open();
  gate.open();
}

// In a pause, a submitter's new thread is idle, and makes no room in a queue that is overfull.
TEST_F(SlowStart, InAPauseLeavesNoSubmitterBlockedAfterIt) {
  ThreadPool& pool = make({.core_threads = 1, .max_threads = 3, .queue_capacity = 1});
  pool.pause();
  for (int i = 0; i < 2; ++i) pool.execute(gate.blocker());
  pool.resize({.queue_capacity = 0});
  const Background blocked([&] { pool.execute(log.adder("ran")); });
  second_start.await_arrivals();
  pool.resume();
  second_start.open();
  EXPECT_EQ(log.await(1), Strings{"ran"});
  gate.open();
}

TEST_F(Threads, ResumingLetsABlockedSubmitterStartOne) {
  ThreadPool pool({.core_threads = 1, .max_threads = 3, .queue_capacity = 1});
  pool.pause();
  for (int i = 0; i < 2; ++i) pool.execute(gate.blocker());
  pool.resize({.queue_capacity = 0});
  const Background blocked([&] { pool.execute(log.adder("ran")); });
  EXPECT_TRUE(settles_at(pool, 2));
  pool.resume();
  EXPECT_EQ(log.await(1), Strings{"ran"});
  gate.open();
}

TEST_F(Threads, APausedPoolIsQuietOnceItsLastStartHasFailed) {
  ThreadPool pool({.core_threads = 1, .thread_factory = [&](const std::function<void()>&) {
                     gate.pass();
                     return std::thread();
                   }});
  const Background starting([&] { pool.prestart(); });
  gate.await_arrivals();
  pool.pause(log.adder("quiet"));
  gate.open();
  EXPECT_EQ(log.await(1), Strings{"quiet"});
}

TEST_F(Threads, AStartThatFailsDuringShutdownDoesNotHoldUpTermination) {
  ThreadPool pool({.core_threads = 1, .thread_factory = [&](const std::function<void()>&) {
                     gate.pass();
                     return std::thread();
                   }});
  const auto submit = [&] { EXPECT_FALSE(pool.try_execute(log.adder("ran"))); };
  const Background starting(submit);
  gate.await_arrivals();
  const Background relying_on_it(submit);
  pool.shutdown();
  gate.open();
  EXPECT_TRUE(pool.await_termination(patience));
}

#ifdef __linux__

class LinuxThreads : public Threads {
  void SetUp() override {
    if (!has_linux_back_end()) GTEST_SKIP() << "the portable back end lacks this";
  }
};

std::string own_name() {
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return name.data();
}

TEST_F(LinuxThreads, AreNamedAfterThePoolAndKeepTheirNumberWhenCutShort) {
  ThreadPool pool({.name = "io", .core_threads = 2});
  EXPECT_EQ(pool.submit(own_name).get(), "io-1");
  EXPECT_EQ(pool.submit(own_name).get(), "io-2");
  EXPECT_EQ(ThreadPool({.name = "a-very-long-pool-name"}).submit(own_name).get(),
            "a-very-long-p-1");
  EXPECT_EQ(ThreadPool({.name = "ééééééééé"}).submit(own_name).get(), "éééééé-1");
}

std::size_t own_stack_size() {
  pthread_attr_t attributes;
  std::size_t size = 0;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstacksize(&attributes, &size);
  pthread_attr_destroy(&attributes);
  return size;
}

TEST_F(LinuxThreads, GetTheStackSizeThatWasAskedFor) {
  constexpr std::size_t asked = std::size_t{40} << 20;
  EXPECT_GE(ThreadPool({.stack_size = asked}).submit(own_stack_size).get(), asked);
}

std::string blocked_signals() {
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  std::string names;
  for (const auto& [signal, name] :
       {std::pair(SIGINT, "INT "), {SIGTERM, "TERM "}, {SIGSEGV, "SEGV "}, {SIGPROF, "PROF "}}) {
    if (sigismember(&mask, signal) == 1) names += name;
  }
  return names;
}

TEST_F(LinuxThreads, BlockAsynchronousSignalsIfToldToAndLeaveTheSubmittersMaskAlone) {
  const std::string own = blocked_signals();
  EXPECT_EQ(ThreadPool(1).submit(blocked_signals).get(), own);
  EXPECT_EQ(ThreadPool({.block_signals = true}).submit(blocked_signals).get(), "INT TERM ");
  ThreadPool pool({.thread_factory = factory(), .block_signals = true});
  EXPECT_EQ(pool.submit(blocked_signals).get(), "INT TERM ");
  failure = Failure::throws;
  EXPECT_FALSE(ThreadPool({.thread_factory = factory(), .block_signals = true}).prestart_one());
  EXPECT_EQ(blocked_signals(), own);
}

#endif

}  // namespace
}  // namespace crewpool::test
