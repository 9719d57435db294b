// One test for each fault that was found in the pool's protocols. Those about lifetimes and races
// have their full force under the sanitizers.

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <new>
#include <optional>
#include <stdexcept>

#include "support/support.hpp"

namespace {

// When it reaches zero, that allocation of this thread fails, and so do all later ones.
thread_local int allocations_left = -1;

}  // namespace

// The sanitizers bring an allocator of their own.
#ifndef CREWPOOL_SANITIZED
[[gnu::noinline]] void* operator new(std::size_t size) {
  if (allocations_left == 0) throw std::bad_alloc();
  if (allocations_left > 0) --allocations_left;
  if (void* memory = std::malloc(size + 1)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
#endif

namespace crewpool::test {
namespace {

// Whether `call` got by on `allowed` allocations.
template <class Call>
bool succeeds_with_allocations(int allowed, Call call) {
  allocations_left = allowed;
  bool succeeded = true;
  try {
    call();
  } catch (const std::bad_alloc&) {
    succeeded = false;
  }
  allocations_left = -1;
  return succeeded;
}

// Whether `call` returns true in the child of a fork.
bool holds_after_fork(const std::function<bool()>& call) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(patience.count());
    _exit(call() ? 0 : 1);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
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

TEST(Lifetime, BlockedSubmittersAreRefusedByAPoolThatIsBeingDestroyed) {
  if (!has_linux_back_end()) GTEST_SKIP() << "cannot tell when a submitter is inside the pool";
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

TEST(Lifetime, ARejectionHandlerMayDestroyThePool) {
  Log log;
  std::unique_ptr<ThreadPool> pool;
  auto handler = [&, capture = on_destruction(log.adder("handler destroyed"))](Task, ThreadPool&) {
    Log& outside = log;
    pool.reset();
    outside.add("handler returns");
  };
  pool = std::make_unique<ThreadPool>(PoolOptions{.on_rejected = std::move(handler)});
  pool->shutdown();
  pool->execute([] {});
  EXPECT_EQ(log.entries(), (Strings{"handler returns", "handler destroyed"}));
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

TEST(Decorator, ASlowOneHoldsUpNoOtherTask) {
  Gate gate;
  std::atomic<bool> slow = true;
  ThreadPool pool({.core_threads = 2, .prestart = true, .decorator = [&](Task task) {
                     if (slow.exchange(false)) gate.pass();
                     return task;
                   }});
  let_pass(std::chrono::milliseconds(20));  // the fault needs sleeping workers; the test does not
  const std::jthread offerer([&] { EXPECT_TRUE(pool.try_execute([] {})); });
  gate.await_arrivals();
  EXPECT_TRUE(pool.submit([] {}).wait_for(patience / 2));
  gate.open();
}

TEST(Decorator, AJobThatItStartsElsewhereCanBeCancelledWhileTheWrapperIsQueued) {
  Gate gate;
  Task diverted;
  ThreadPool pool({.core_threads = 1, .prestart = true, .decorator = [&](Task task) -> Task {
                     diverted = std::move(task);
                     return [] {};
                   }});
  pool.pause();
  Future<void> future = pool.submit(gate.blocker());
  const std::jthread elsewhere(std::ref(diverted));
  gate.await_arrivals();
  EXPECT_TRUE(future.cancel());
  gate.open();
  pool.shutdown();
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST(Resubmission, AWorkerRunsTheJobThatItsRejectionHandlerQueued) {
  ThreadPool pool(
      {.core_threads = 1, .queue_capacity = 0, .on_rejected = [](Task task, ThreadPool& full) {
         EXPECT_TRUE(full.try_execute_for(patience, std::move(task)));
       }});
  EXPECT_EQ(pool.submit([&] { return pool.submit([] { return 7; }).get(); }).get(), 7);
}

TEST(Resubmission, CancellingFreesThePlaceInTheSecondPool) {
  ThreadPool first({.core_threads = 1, .prestart = true});
  ThreadPool second({.core_threads = 1, .prestart = true});
  first.pause();
  second.pause();
  Future<void> future = first.submit([] {});
  second.execute(std::move(first.shutdown_now().at(0)));
  EXPECT_TRUE(future.cancel());
  EXPECT_EQ(second.stats().queued, 0U);
}

TEST(Resubmission, AJobThatIsCancelledWhileItsPushFailsIsCountedOnce) {
  struct FailingQueue : TaskQueue {
    void push(QueuedTask) override {
      EXPECT_TRUE(future.cancel());
      throw std::runtime_error("no room");
    }
    QueuedTask pop() noexcept override { return {}; }
    std::vector<QueuedTask> remove_withdrawn() override { return {}; }
    Future<void> future;
  };
  const auto queue = std::make_shared<FailingQueue>();
  ThreadPool first({.core_threads = 1, .prestart = true});
  ThreadPool second({.core_threads = 1, .prestart = true, .queue = queue});
  first.pause();
  queue->future = first.submit([] {});
  EXPECT_TRUE(
      throws<std::runtime_error>([&] { second.execute(std::move(first.shutdown_now().at(0))); }));
  second.shutdown();
  EXPECT_TRUE(second.await_termination(patience));
  EXPECT_EQ(second.stats().cancelled, 1U);
}

TEST(Resubmission, AJobThatHasRunDoesNothing) {
  Log log;
  ThreadPool first({.core_threads = 1, .prestart = true});
  first.pause();
  const Future<void> future = first.submit(log.adder("ran"));
  Task task = std::move(first.shutdown_now().at(0));
  task();
  ThreadPool(1).execute(std::move(task));
  EXPECT_EQ(log.text(), "ran");
}

TEST(Pause, OnQuietIsCalledWhenTheLastBusyThreadIsSurplus) {
  Gate gate;
  Log log;
  Gate idler;  // keeps the other thread from leaving first
  std::atomic<bool> first = true;
  ThreadPool pool({.core_threads = 2, .prestart = true, .on_thread_start = [&] {
                     if (first.exchange(false)) idler.pass();
                   }});
  pool.execute([&] {
    gate.pass();
    pool.resize({.core_threads = 1, .max_threads = 1});
  });
  gate.await_arrivals();
  pool.pause(log.adder("quiet"));
  gate.open();
  EXPECT_EQ(log.await(1), Strings{"quiet"});
  idler.open();
}

TEST(Pause, OnQuietIsCalledWhenTheOnlyThreadFailsToStart) {
  Gate gate;
  Log log;
  ThreadPool pool({.core_threads = 1, .thread_factory = [&](const std::function<void()>&) {
                     gate.pass();
                     return std::thread();
                   }});
  const std::jthread starter([&] { EXPECT_FALSE(pool.prestart_one()); });
  gate.await_arrivals();
  pool.pause(log.adder("quiet"));
  gate.open();
  EXPECT_EQ(log.await(1), Strings{"quiet"});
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

TEST(NoMemory, ATaskThatDisplacesAnotherEitherThrowsOrRuns) {
  for (int allowed = 0; allowed < 16; ++allowed) {
    bool ran = false;
    ThreadPool pool({.core_threads = 1,
                     .queue_capacity = 0,
                     .prestart = true,
                     .when_full = WhenFull::discard_oldest});
    pool.pause();
    const Future<void> oldest = pool.submit([] {});
    const bool admitted =
        succeeds_with_allocations(allowed, [&] { pool.execute([&] { ran = true; }); });
    pool.close();
    EXPECT_EQ(ran, admitted) << allowed;
    EXPECT_TRUE(oldest.done());
  }
}

TEST(NoMemory, CapturesOfAStoppableTaskAreDestroyed) {
  ThreadPool pool({.core_threads = 1, .prestart = true});
  const auto capture = std::make_shared<int>();
  for (int allowed = 0; allowed < 4; ++allowed) {
    succeeds_with_allocations(allowed, [&] { pool.submit([capture](const std::stop_token&) {}); });
    pool.wait_idle();
    EXPECT_EQ(capture.use_count(), 1) << allowed;
  }
}

TEST(Future, ValidMayBeAskedWhileAnotherThreadGets) {
  ThreadPool pool(1);
  Future<int> future = pool.submit([] { return 7; });
  const std::jthread reader([&] { EXPECT_EQ(future.get(), 7); });
  EXPECT_TRUE(eventually([&] { return !future.valid(); }));
}

TEST(Fork, AWorkersChildDoesNotRunAnInheritedJob) {
  ThreadPool pool(1);
  Future<bool> refused = pool.submit([&] {
    const Future<void> queued = pool.submit([] {});
    return holds_after_fork([&] { return throws<std::logic_error>([&] { queued.wait(); }); });
  });
  EXPECT_TRUE(refused.get());
}

TEST(Signals, StartingAThreadDeliversNoneThatTheSubmitterBlocks) {
  std::jthread([] {
    sigset_t profiling;
    sigemptyset(&profiling);
    sigaddset(&profiling, SIGPROF);
    pthread_sigmask(SIG_BLOCK, &profiling, nullptr);
    pthread_kill(pthread_self(), SIGPROF);  // ends the process if it is delivered
    EXPECT_EQ(ThreadPool(1).prestart(), 1U);
    int pending = 0;
    EXPECT_EQ(sigwait(&profiling, &pending), 0);
  }).join();
}

}  // namespace
}  // namespace crewpool::test
