// A scheduler as part of a Linux process: its memory, its wake-ups, fork and exit.

#include <sys/resource.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <list>
#include <map>
#include <optional>
#include <stdexcept>

#include "platform/os.hpp"
#include "schedule/fixture.hpp"
#include "support/process.hpp"

namespace crewpool::test {
namespace {

TEST(TimerSize, IsAtMost88BytesWithOnePointerCaptured) {
  const auto body = [pointer = static_cast<int*>(nullptr)] { ++*pointer; };
  EXPECT_LE(sizeof(detail::CallJob<std::decay_t<decltype(body)>, detail::Timer>), 88U);
}

TEST_F(Memory, StaysFlatWhileJobsAreScheduledAndCancelled) {
  Scheduler scheduler;
  DelayQueue<int> queue;
  for (int i = 0; i < 300'000; ++i) {
    scheduler.schedule(1h + i * 1ms, nothing).cancel();
    scheduler.schedule_at_fixed_rate(1h, 1s, nothing).cancel();
    queue.remove(queue.push(i, 1h));
  }
  EXPECT_LT(growth(), 2 * mebibyte);
}

TEST_F(Memory, StaysFlatWhileFuturesBeatTheirTimeouts) {
  Scheduler scheduler;
  for (int i = 0; i < 300'000; ++i) {
    Promise<void> promise;
    const Future<void> future = promise.get_future().with_timeout(scheduler, 1h);
    promise.set_value();
  }
  EXPECT_LT(growth(), 2 * mebibyte);
}

TEST(SchedulerDescriptors, AreClosedAtItsEndThoughAHandleIsLeft) {
  const auto descriptors = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
  };
  const auto before = descriptors();
  ScheduledFuture<void> handle;
  {
    Scheduler scheduler;
    handle = scheduler.schedule(2ms, nothing);
    handle.wait();
  }
  EXPECT_EQ(descriptors(), before);
}

#ifndef CREWPOOL_SHARED  // which hides the clock
TEST(SchedulerDescriptors, AreLeftToTheParentByTheChildOfAFork) {
  const detail::os::AlarmClock alarm;
  detail::os::watch_forks();
  if (!alarm.set(detail::never)) GTEST_SKIP() << "this back end has none";
  EXPECT_TRUE(holds_after_fork([&] { return !alarm.set(detail::never); }));
}
#endif

TEST(SchedulerDescriptors, AreNotNeeded) {
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &before), 0);
  Scheduler().schedule(1ms, nothing).wait();  // a sanitizer may need some for a first look at these
  const rlimit none{0, before.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &none), 0);
  Scheduler scheduler;
  scheduler.schedule(1h, nothing);
  const bool ran = scheduler.schedule(2ms, nothing).wait_for(patience);
  setrlimit(RLIMIT_NOFILE, &before);
  EXPECT_TRUE(ran);
}

// Every thread whose name starts with `stem`.
Strings threads_called(const std::string& stem) {
  Strings threads;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    if (name.starts_with(stem)) threads.push_back("self/task" / task.path().filename());
  }
  return threads;
}

TEST(IdleScheduler, NeitherSpinsNorWakesUpWhileJobsWaitForTheirTimeOrForRoom) {
  if (!has_linux_back_end()) GTEST_SKIP() << "its threads have no names";
  Gate gate;
  ThreadPool pool({.core_threads = 1, .queue_capacity = 0});
  Scheduler scheduler(pool, {.name = "idle"});
  scheduler.schedule_at_fixed_rate(0s, 1h, nothing);
  scheduler.schedule_at(scheduler.wall_now() + 1h, nothing);
  scheduler.schedule_at(scheduler.wall_now() + 1ms, nothing).get();
  const Strings threads = threads_called("idle");
  EXPECT_EQ(threads.size(), 2U);
  EXPECT_TRUE(fall_silent(threads));
  occupy(pool, gate);
  scheduler.execute(nothing);
  EXPECT_TRUE(fall_silent(threads));
  gate.open();
}

TEST(IdleConsumers, SleepOnWhileAnItemWakesOneOfThem) {
  if (!has_linux_back_end()) GTEST_SKIP() << "its sleepers share condition variables";
  Log threads;
  Log taken;
  DelayQueue<int> queue;
  std::list<Background> consumers;
  for (int i = 0; i < 4; ++i) {
    consumers.emplace_back([&] {
      threads.add(std::filesystem::read_symlink("/proc/thread-self"));
      while (queue.take()) taken.add("item");
    });
  }
  const Strings all = threads.await(4);
  EXPECT_TRUE(fall_silent(all));
  std::map<std::string, std::string> before;
  for (const std::string& thread : all) before[thread] = activity_of({thread});
  queue.push(1, 10ms);
  taken.await(1);
  EXPECT_TRUE(fall_silent(all));
  const auto woke = [&](const auto& thread) { return activity_of({thread}) != before[thread]; };
  EXPECT_EQ(std::ranges::count_if(all, woke), 1);
  queue.close();
}

TEST(Fork, AnInheritedSchedulerFailsAtOnceAndCanBeDestroyed) {
  ManualClock clock;
  std::optional<Scheduler> scheduler(std::in_place, SchedulerOptions{.clock = &clock});
  auto job = scheduler->schedule(1s, nothing);
  const auto fails = [](const std::function<void()>& call) {
    return holds_after_fork([&] { return throws<std::logic_error>(call, "fork"); });
  };
  EXPECT_TRUE(fails([&] { scheduler->execute(nothing); }));
  EXPECT_TRUE(fails([&] { scheduler->schedule_at_fixed_rate(1s, 1s, nothing); }));
  EXPECT_TRUE(fails([&] { scheduler->shutdown_now(); }));
  EXPECT_TRUE(fails([&] { scheduler->await_termination(1h); }));
  EXPECT_TRUE(fails([&] { job.run_now(); }));
  EXPECT_TRUE(fails([&] { job.get(); }));
  EXPECT_TRUE(holds_after_fork([&] {
    clock.advance(2s);
    scheduler.reset();
    return job.cancel();
  }));
  clock.advance(1s);
  EXPECT_EQ(job.counts().runs, 1U);
}

void exit_in_a_job() {
  static Scheduler scheduler;
  scheduler.schedule(1h, nothing);
  scheduler.schedule(1ms, [] { std::exit(4); });  // NOLINT(concurrency-mt-unsafe)
  let_pass(patience);
}

TEST(StaticSchedulerDeathTest, LetsAJobCallExit) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_in_a_job(), testing::ExitedWithCode(4), "");
}

}  // namespace
}  // namespace crewpool::test
