// Hooks, and where the errors of tasks and hooks go.

#include <cstdio>
#include <cstdlib>

#include "support/support.hpp"

namespace crewpool::test {
namespace {

class Hooks : public testing::Test {
 public:
  Log log;
  Log errors;
};
using Errors = Hooks;

TEST_F(Hooks, RunOnTheWorkerRoundEachTaskAndSeeOnlyBareExceptions) {
  const std::thread::id own = std::this_thread::get_id();  // now: MinGW may reuse the worker's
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
  EXPECT_NE(worker, own);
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

}  // namespace
}  // namespace crewpool::test
