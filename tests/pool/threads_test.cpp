// The worker threads: hooks, errors, thread factories, and what the system sees of them.

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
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
  Log errors;
  Gate gate;
};
using Hooks = Threads;
using Errors = Threads;

TEST_F(Hooks, RunOnTheWorkerRoundEachTaskAndSeeOnlyBareExceptions) {
  std::thread::id worker;
  const auto on_worker = [&](const std::string& entry) {
    EXPECT_EQ(std::this_thread::get_id(), worker);
    log.add(entry);
  };
  ThreadPool pool({.core_threads = 1,
                   .on_error = [&](const std::exception_ptr&) { on_worker("error"); },
                   .before_task = [&] { on_worker("before"); },
                   .after_task = [&](const std::exception_ptr& e) { on_worker(message_of(e)); },
                   .on_thread_start = [&] { worker = std::this_thread::get_id(); },
                   .on_thread_stop = [&] { on_worker("stop"); }});
  pool.execute([&] { on_worker("task"); });
  pool.execute(thrower("bare"));
  Future<void> future = pool.submit(thrower("submitted"));
  pool.close();
  EXPECT_NE(worker, std::this_thread::get_id());
  EXPECT_EQ(log.text(), "before task none before bare error before none stop");
  EXPECT_TRUE(throws<std::runtime_error>([&] { future.get(); }, "submitted"));
}

TEST_F(Hooks, AThrowingBeforeHookSkipsTheTaskAndTheAfterHookAndSettlesTheFuture) {
  ThreadPool pool({.core_threads = 1,
                   .on_error = errors.error_handler(),
                   .before_task = thrower("before"),
                   .after_task = [&](const std::exception_ptr&) { log.add("after"); }});
  pool.execute(log.adder("bare"));
  const Future<void> future = pool.submit(log.adder("submitted"));
  pool.wait_idle();
  EXPECT_TRUE(future.cancelled());
  EXPECT_EQ(log.text(), "");
  EXPECT_EQ(errors.text(), "before before");
}

TEST_F(Hooks, AThrowingAfterHookIsCalledOnceAndEachErrorIsReportedOnce) {
  ThreadPool pool({.core_threads = 1,
                   .on_error = errors.error_handler(),
                   .after_task = [&](const std::exception_ptr& error) {
                     log.add("after");
                     if (message_of(error) == "rethrown") std::rethrow_exception(error);
                     throw std::runtime_error("hook");
                   }});
  pool.execute(thrower("task"));
  pool.execute(thrower("rethrown"));
  pool.wait_idle();
  EXPECT_EQ(log.text(), "after after");
  EXPECT_EQ(errors.text(), "task hook rethrown");
}

TEST_F(Hooks, OtherThrowingCallbacksAreReportedAndStopNothing) {
  ThreadPool pool({.core_threads = 1,
                   .on_error = log.error_handler(),
                   .on_thread_start = thrower("start"),
                   .on_thread_stop = thrower("stop"),
                   .on_terminated = thrower("terminated")});
  pool.submit(log.adder("task")).get();
  pool.pause(thrower("quiet"));
  log.await(3);
  pool.close();
  EXPECT_EQ(log.text(), "start task quiet stop terminated");
  EXPECT_EQ(pool.stats().failed, 0U);
}

TEST_F(Errors, OfAnyTypeReachTheHandlerOnceAndTheWorkerLivesOn) {
  ThreadPool pool(
      {.core_threads = 1, .on_error = log.error_handler(), .on_thread_start = log.adder("start")});
  pool.execute(thrower("boom"));
  pool.execute([] { throw 42; });
  pool.execute(log.adder("next"));
  pool.wait_idle();
  EXPECT_EQ(log.text(), "start boom unknown next");
  EXPECT_EQ(pool.stats().failed, 2U);
  EXPECT_EQ(pool.stats().completed, 3U);
}

std::string stderr_of(PoolOptions options, Task task) {
  testing::internal::CaptureStderr();
  ThreadPool(std::move(options)).execute(std::move(task));
  return testing::internal::GetCapturedStderr();
}

TEST_F(Errors, WithoutAHandlerGiveOneEscapedLineOnStderr) {
  EXPECT_EQ(stderr_of({.name = "a\nb"}, thrower("one\ntwo \x1b[0m \"\\")),
            R"(crewpool: pool "a\nb": unhandled exception: "one\ntwo \x1b[0m \"\\")"
            "\n");
  EXPECT_TRUE(contains(stderr_of({}, [] { throw 42; }), "not a std::exception"));
}

TEST_F(Errors, FromTheHandlerItselfGoToStderr) {
  const auto broken = [](const std::exception_ptr&) { throw std::runtime_error("worse"); };
  EXPECT_TRUE(contains(stderr_of({.on_error = broken}, thrower("bad")), "worse"));
}

TEST_F(Errors, TerminateOnErrorSparesFuturesAndCancellation) {
  ThreadPool pool({.core_threads = 1, .terminate_on_error = true});
  pool.execute([] { throw Cancelled("gave up"); });
  EXPECT_TRUE(throws<std::runtime_error>([&] { pool.submit(thrower("boom")).get(); }, "boom"));
}

enum class Thrower { task, hook, task_on_its_caller };

// Dies with "at the throw site" only if std::terminate comes before any unwinding.
void throw_in_a_pool(Thrower who) {
  static bool unwound = false;
  std::set_terminate([] {
    std::fputs(unwound ? "unwound" : "at the throw site", stderr);
    std::_Exit(3);
  });
  const std::function<void()> fail = [] {
    const auto local = on_destruction([] { unwound = true; });
    throw std::runtime_error("boom");
  };
  Gate gate;
  ThreadPool pool({.core_threads = 1,
                   .queue_capacity = 0,
                   .when_full = WhenFull::caller_runs,
                   .terminate_on_error = true,
                   .before_task = who == Thrower::hook ? fail : nullptr});
  if (who == Thrower::task_on_its_caller) occupy(pool, gate);
  try {
    pool.execute(who == Thrower::hook ? [] {} : fail);
  } catch (...) {
    std::_Exit(4);
  }
}

TEST(ErrorsDeathTest, TerminateOnErrorEndsTheProcessAtTheThrowSite) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(throw_in_a_pool(Thrower::task), testing::ExitedWithCode(3), "at the throw site");
  EXPECT_EXIT(throw_in_a_pool(Thrower::hook), testing::ExitedWithCode(3), "at the throw site");
}

TEST(ErrorsDeathTest, TerminateOnErrorKeepsTheThrowSiteOfATaskRunOnItsCaller) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(throw_in_a_pool(Thrower::task_on_its_caller), testing::ExitedWithCode(3),
              "at the throw site");
}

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

TEST_F(LinuxThreads, BlockAsynchronousSignalsUnlessToldNotToAndLeaveTheSubmittersMaskAlone) {
  const std::string own = blocked_signals();
  EXPECT_EQ(ThreadPool(1).submit(blocked_signals).get(), "INT TERM ");
  EXPECT_EQ(ThreadPool({.thread_factory = factory()}).submit(blocked_signals).get(), "INT TERM ");
  EXPECT_EQ(ThreadPool({.block_signals = false}).submit(blocked_signals).get(), own);
  failure = Failure::throws;
  EXPECT_FALSE(ThreadPool({.thread_factory = factory()}).prestart_one());
  EXPECT_EQ(blocked_signals(), own);
}

#endif

TEST(Lifetime, BlockedSubmittersAreRefusedByAPoolThatIsBeingDestroyed) {
#ifndef __linux__
  GTEST_SKIP() << "cannot tell when a submitter is inside the pool";
#endif
  Gate gate;
  Log log;
  auto pool = std::make_unique<ThreadPool>(PoolOptions{.core_threads = 1, .queue_capacity = 0});
  ThreadPool& inside = *pool;
  pool->execute([&] {
    gate.pass();
    pool.reset();
    log.add("destroyed");
  });
  gate.await_arrivals();

  Background blocked([&] { EXPECT_TRUE(throws<Rejected>([&] { inside.execute([] {}); })); });
  Background timed([&] { EXPECT_FALSE(inside.try_execute_for(patience, [] {})); });
  static_cast<void>(inside.stats());  // takes the lock after them
  gate.open();
  EXPECT_EQ(log.await(1), Strings{"destroyed"});
}

TEST(Lifetime, CapturesOfADroppedTaskMayCancelAndWaitForItsFuture) {
  Log log;
  Future<void> future;
  ThreadPool pool({.core_threads = 1, .prestart = true});
  pool.pause();
  future = pool.submit([capture = on_destruction([&] {
                          future.cancel_and_wait();
                          log.add("waited");
                        })] {});
  pool.shutdown_now();
  EXPECT_EQ(log.text(), "waited");
  EXPECT_TRUE(future.cancelled());
}

TEST(Lifetime, CapturesOfACancelledTaskMayDestroyItsFuture) {
  ThreadPool pool({.core_threads = 1, .prestart = true});
  for (const bool waits : {false, true}) {
    auto future = std::make_unique<Future<void>>();
    pool.pause();
    *future = pool.submit([capture = on_destruction([&] {
                             future.reset();
                             pool.resume();
                             pool.submit([] {}).get();  // the queue has let go of it too
                           })] {});
    EXPECT_TRUE(waits ? future->cancel_and_wait() : future->cancel());
    EXPECT_EQ(future, nullptr);
  }
}

TEST(Lifetime, WaitIdleOutlastsTheCapturesThatAnotherThreadIsCancelling) {
  Gate gate;
  std::atomic<bool> destroyed = false;
  ThreadPool pool({.core_threads = 1, .prestart = true});
  pool.pause();
  Future<void> future = pool.submit([capture = on_destruction([&] {
                                       pool.wait_idle();  // but not its own caller's
                                       gate.pass();
                                       destroyed = true;
                                     })] {});
  const Background canceller([&] { future.cancel(); });
  gate.await_arrivals();
  const Background waiter([&] {
    pool.wait_idle();
    EXPECT_TRUE(destroyed);
  });
  gate.open();
}

}  // namespace
}  // namespace crewpool::test
