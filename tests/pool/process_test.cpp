// A pool as part of a Linux process: its memory, its wake-ups, fork and exit. This is a program of
// its own because it counts every allocation.

#include <crewpool/pool/priority_queue.hpp>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "support/interposers.hpp"
#include "support/process.hpp"

namespace crewpool::test {
namespace {

using namespace std::chrono_literals;

template <std::size_t Bytes>
struct Capture {
  std::array<char, Bytes> bytes{};
  void operator()() const {}
};

// The tasks are all alive at once, so that reused memory cannot hide an allocation.
template <std::size_t Bytes>
std::size_t allocations_to_queue(std::size_t tasks) {
  ThreadPool pool({.core_threads = 1, .prestart = true});
  pool.pause();
  const std::size_t before = allocations();
  for (std::size_t i = 0; i < tasks; ++i) pool.execute(Capture<Bytes>());
  return allocations() - before;
}

TEST(Allocation, IsNotNeededForCapturesOfUpTo48Bytes) {
  static_assert(detail::FitsInline<Capture<48>>);  // a slab would not show below
  // The portable back end takes the queue's own blocks from the heap.
  EXPECT_LE(allocations_to_queue<48>(10'000), has_linux_back_end() ? 0U : 25U);
  EXPECT_GE(allocations_to_queue<1'000>(10'000), 10'000U);  // slabs bypass operator new
}

TEST_F(Memory, FollowsWhatIsQueuedAndIsReturnedOnceDrained) {
  constexpr long tasks = 1'000'000;
  ThreadPool pool({.core_threads = 1, .queue_capacity = 1'000'000'000, .prestart = true});
  const long empty = growth();
  EXPECT_LT(empty, 4 * mebibyte);
  pool.pause();
  for (long i = 0; i < tasks; ++i) pool.execute(Capture<48>());
  EXPECT_GT(growth() - empty, 48 * tasks);
  EXPECT_LE(growth() - empty, 66 * tasks);
  pool.resume();
  EXPECT_TRUE(eventually([&] { return growth() - empty < 2 * mebibyte; })) << growth();
}

TEST_F(Memory, StaysBoundedWhenTasksAreCancelledBehindABlockedWorker) {
  for (const bool custom : {false, true}) {
    Log log;
    Gate gate;
    ThreadPool pool({.core_threads = 1,
                     .queue_capacity = 3,
                     .queue = custom ? std::make_shared<PriorityQueue>() : nullptr});
    occupy(pool, gate);
    for (const char* name : {"first", "second"}) {
      pool.execute(log.adder(name));
      for (int i = 0; i < 150'000; ++i) pool.submit(Capture<48>()).cancel();
    }
    EXPECT_LT(growth(), 8 * mebibyte);
    gate.open();
    pool.wait_idle();
    EXPECT_EQ(log.text(), "first second");
  }
}

TEST(IdlePool, NeitherSpinsNorWakesUp) {
  Log threads;
  ThreadPool pool({.core_threads = 3, .prestart = true, .on_thread_start = [&] {
                     threads.add(std::filesystem::read_symlink("/proc/thread-self"));
                   }});
  for (int i = 0; i < 5'000; ++i) pool.execute(Capture<1>());
  pool.wait_idle();
  EXPECT_TRUE(fall_silent(threads.await(3)));
}

TEST(Fork, AnInheritedPoolFailsAtOnceAndCanBeDestroyedAndTheParentsGoesOn) {
  Log log;
  Gate gate;
  auto pool = std::make_unique<ThreadPool>(1);
  occupy(*pool, gate);
  Future<void> queued = pool->submit(log.adder("queued"));
  const auto fails = [](const std::function<void()>& call) {
    return holds_after_fork([&] { return throws<std::logic_error>(call, "fork"); });
  };
  EXPECT_TRUE(fails([&] { pool->execute(Capture<1>()); }));
  EXPECT_TRUE(fails([&] { pool->try_submit(Capture<1>()); }));
  EXPECT_TRUE(fails([&] { pool->wait_idle(); }));
  EXPECT_TRUE(fails([&] { pool->stats(); }));
  EXPECT_TRUE(fails([&] { pool->resize({}); }));
  EXPECT_TRUE(fails([&] { pool->shutdown_now(); }));
  EXPECT_TRUE(fails([&] { pool->close(); }));
  EXPECT_TRUE(fails([&] { queued.get(); }));
  EXPECT_TRUE(holds_after_fork([&] {
    pool.reset();
    return queued.cancel();
  }));
  gate.open();
  queued.get();
  EXPECT_EQ(log.text(), "queued");
}

TEST(Fork, TheChildCanMakeAPoolOfItsOwn) {
  const auto works = [] { return ThreadPool(2).submit([] { return true; }).get(); };
  EXPECT_TRUE(works());
  EXPECT_TRUE(holds_after_fork(works));
}

TEST(Fork, TheProgramsOwnHandlersCanMakeFutures) {
  static constexpr auto make_futures = [] {
    const std::vector<Promise<int>> more_than_a_slab(500);
  };
  ASSERT_EQ(pthread_atfork(make_futures, make_futures, make_futures), 0);
  make_futures();
  EXPECT_TRUE(holds_after_fork([] { return ready_future(true).get(); }));
}

TEST(Fork, AWorkersChildDoesNotRunAnInheritedJob) {
  ThreadPool pool(1);
  Future<bool> refused = pool.submit([&] {
    const Future<void> queued = pool.submit([] {});
    return holds_after_fork([&] { return throws<std::logic_error>([&] { queued.wait(); }); });
  });
  EXPECT_TRUE(refused.get());
}

// Whether `call` ends in std::terminate, though its caller would catch anything.
bool terminates(const std::function<void()>& call) {
  return holds_after_fork([&] {
    std::set_terminate([] { _exit(0); });
    try {
      call();
    } catch (...) {
      _exit(1);
    }
    return false;
  });
}

TEST(TerminateOnError, ASubmitterCannotCatchWhatItsOwnRunThrows) {
  EXPECT_TRUE(terminates([] {
    ThreadPool pool({.core_threads = 1,
                     .queue_capacity = 0,
                     .prestart = true,
                     .when_full = WhenFull::caller_runs,
                     .terminate_on_error = true});
    pool.pause();
    pool.execute([] {});
    pool.execute(thrower("on the caller"));
  }));
}

TEST(TerminateOnError, ShutdownCannotCatchWhatOnTerminatedThrows) {
  EXPECT_TRUE(terminates([] {
    ThreadPool pool({.terminate_on_error = true, .on_terminated = thrower("in the hook")});
    pool.shutdown();
  }));
}

// NOLINTBEGIN(concurrency-mt-unsafe): calling exit() is what these test
void exit_with_work_queued() {
  static ThreadPool pool(2);
  pool.pause();
  pool.execute([] { std::fputs("queued work ran", stderr); });
  std::exit(3);
}

void exit_in_a_task() {
  static ThreadPool pool({.core_threads = 3, .prestart = true});
  pool.execute([] { std::exit(4); });
  let_pass(patience);
}
// NOLINTEND(concurrency-mt-unsafe)

TEST(StaticPoolDeathTest, FinishesItsWorkAndLetsTheProcessExit) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_with_work_queued(), testing::ExitedWithCode(3), "queued work ran");
}

TEST(StaticPoolDeathTest, LetsATaskCallExit) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_in_a_task(), testing::ExitedWithCode(4), "");
}

}  // namespace
}  // namespace crewpool::test
