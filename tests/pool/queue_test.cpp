// The way through the queue: order, progress, custom queues, deadlines, and re-entry.

#include <crewpool/pool/priority_queue.hpp>

#include <array>
#include <numeric>
#include <optional>

#include "support/support.hpp"

namespace crewpool::test {
namespace {

using namespace std::chrono_literals;

// A queue as a user would write it: newest first.
class Stack final : public TaskQueue {
 public:
  void push(QueuedTask task) override {
    on_call();
    if (task.priority() < 0) throw std::length_error("no room for that");
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  QueuedTask pop() noexcept override {
    on_call();
    const std::lock_guard lock(mutex_);
    if (tasks_.empty()) return {};
    QueuedTask task = std::move(tasks_.back());
    tasks_.pop_back();
    return task;
  }
  std::vector<QueuedTask> remove_withdrawn() override {
    on_call();
    const std::lock_guard lock(mutex_);
    std::vector<QueuedTask> removed;
    for (QueuedTask& task : std::exchange(tasks_, {})) {
      (task.withdrawn() ? removed : tasks_).push_back(std::move(task));
    }
    return removed;
  }
  std::size_t size() {
    const std::lock_guard lock(mutex_);
    return tasks_.size();
  }

  std::function<void()> on_call = [] {};

 private:
  std::mutex mutex_;
  std::vector<QueuedTask> tasks_;
};

// The built-in queue, and one that gives the same order through the TaskQueue interface.
std::array<std::shared_ptr<TaskQueue>, 2> both_queues() {
  return {nullptr, std::make_shared<PriorityQueue>()};
}

TEST(Order, IsFirstInFirstOutForEachOfSeveralSubmitters) {
  for (const std::size_t capacity : {std::size_t{0}, std::size_t{7}, unbounded}) {
    const int tasks = capacity == unbounded ? 5000 : 500;
    std::array<int, 3> next{};
    int out_of_order = 0;
    {
      ThreadPool pool({.core_threads = 1, .queue_capacity = capacity, .prestart = true});
      std::vector<std::jthread> submitters;
      submitters.reserve(next.size());
      for (int& mine : next) {
        submitters.emplace_back([&] {
          for (int n = 0; n < tasks; ++n) pool.execute([&, n] { out_of_order += mine++ != n; });
        });
      }
    }
    EXPECT_EQ(out_of_order, 0);
    EXPECT_EQ(next, (std::array{tasks, tasks, tasks}));
  }
}

TEST(Order, SurvivesThousandsOfCancellationsBetweenTheTasks) {
  for (const auto& queue : both_queues()) {
    Gate gate;
    std::vector<int> ran;
    ThreadPool pool({.core_threads = 1, .queue_capacity = 101, .queue = queue});
    occupy(pool, gate);
    for (int n = 0; n < 10'000; ++n) {
      Future<void> future = pool.submit([&, n] { ran.push_back(n / 100); });
      if (n % 100 != 0) future.cancel();
    }
    EXPECT_EQ(pool.stats().queued, 100U);
    gate.open();
    pool.close();
    std::vector<int> expected(100);
    std::ranges::iota(expected, 0);
    EXPECT_EQ(ran, expected);
    EXPECT_EQ(pool.stats().cancelled, 9'900U);
  }
}

// Has `threads` tasks meet, many times over, on a fixed, a custom-ordered and an elastic pool.
void expect_meetings(const std::function<void(ThreadPool&, Gate&, std::size_t)>& submit_all) {
  constexpr std::size_t threads = 6;
  for (const PoolOptions& options :
       {PoolOptions{.core_threads = threads},
        PoolOptions{.core_threads = threads, .queue = std::make_shared<PriorityQueue>()},
        PoolOptions{.core_threads = 0,
                    .max_threads = threads,
                    .keep_alive = 50us,
                    .growth = Growth::threads_first}}) {
    ThreadPool pool(options);
    for (int round = 0; round < 100 && !testing::Test::HasFailure(); ++round) {
      Gate gate;
      submit_all(pool, gate, threads);
      gate.await_arrivals(threads);
      EXPECT_EQ(pool.stats().active, threads);
      gate.open();
      pool.wait_idle();
    }
  }
}

TEST(Progress, TasksFromOutsideMeetAtABarrierAlsoBehindShortOnes) {
  expect_meetings([](ThreadPool& pool, Gate& gate, std::size_t count) {
    for (int i = 0; i < 50; ++i) pool.execute([] {});
    for (std::size_t i = 0; i < count; ++i) pool.execute(gate.blocker());
  });
}

TEST(Progress, TasksFromAWorkerMeetItAtABarrier) {
  expect_meetings([](ThreadPool& pool, Gate& gate, std::size_t count) {
    pool.execute([&pool, &gate, count] {
      for (std::size_t i = 1; i < count; ++i) pool.execute(gate.blocker());
      gate.pass();
    });
  });
}

TEST(Progress, NoTaskHidesBehindABlockedWorker) {
  Gate gate;
  ThreadPool pool(2);
  pool.pause();
  pool.execute(gate.blocker());
  std::atomic<int> left{1000};
  for (int i = 0; i < 1000; ++i) {
    pool.execute([&] {
      if (--left == 0) gate.open();
    });
  }
  pool.close();
  EXPECT_EQ(left.load(), 0);
}

class Queue : public testing::Test {
 public:
  Log log;
  Gate gate;
  std::shared_ptr<Stack> stack = std::make_shared<Stack>();
};

TEST_F(Queue, HigherPrioritiesStartFirstAndEqualOnesInOrder) {
  ThreadPool pool({.core_threads = 1, .queue = std::make_shared<PriorityQueue>()});
  occupy(pool, gate);
  pool.execute(log.adder("last"), {.priority = INT32_MIN});
  pool.execute(log.adder("plain1"));
  pool.submit(log.adder("high1"), {.priority = 5});
  pool.try_execute(log.adder("high2"), {.priority = 5});
  pool.submit(log.adder("cancelled"), {.priority = 9}).cancel();
  pool.execute(log.adder("plain2"));
  pool.try_submit(log.adder("first"), {.priority = INT32_MAX});
  gate.open();
  pool.wait_idle();
  EXPECT_EQ(log.text(), "first high1 high2 plain1 plain2 last");
}

TEST_F(Queue, DiscardOldestDropsTheOldestOfTheLowestPriority) {
  ThreadPool pool({.core_threads = 1,
                   .queue_capacity = 3,
                   .when_full = WhenFull::discard_oldest,
                   .queue = std::make_shared<PriorityQueue>()});
  occupy(pool, gate);
  pool.execute(log.adder("high"), {.priority = 1});
  Future<void> victim = pool.submit(log.adder("low1"));
  pool.execute(log.adder("low2"));
  pool.execute(log.adder("low3"));
  EXPECT_TRUE(throws<Rejected>([&] { victim.get(); }));
  gate.open();
  pool.wait_idle();
  EXPECT_EQ(log.text(), "high low2 low3");
}

TEST_F(Queue, AUsersQueueOrdersWhatRunsAndWhatIsHandedBack) {
  ThreadPool pool({.core_threads = 1, .queue = stack});
  pool.pause();
  for (const char* name : {"a", "b", "c"}) pool.execute(log.adder(name));
  pool.resume();
  pool.wait_idle();
  pool.pause();
  for (const char* name : {"d", "e"}) pool.execute(log.adder(name));
  for (Task& task : pool.shutdown_now()) task();
  EXPECT_EQ(log.text(), "c b a e d");
  EXPECT_EQ(stack->size(), 0U);
}

TEST_F(Queue, APushThatThrowsReachesTheSubmitterAndCostsNoPlace) {
  ThreadPool pool({.core_threads = 1, .queue_capacity = 2, .queue = stack});
  occupy(pool, gate);
  const TaskOptions refused{.priority = -1};
  EXPECT_TRUE(throws<std::length_error>([&] { pool.execute(log.adder("a"), refused); }));
  EXPECT_TRUE(throws<std::length_error>([&] { pool.submit(log.adder("b"), refused); }));
  EXPECT_TRUE(throws<std::length_error>([&] { pool.try_submit(log.adder("c"), refused); }));
  EXPECT_EQ(pool.stats().queued, 0U);
  EXPECT_EQ(fill(pool, gate), 2U);
  gate.open();
  pool.close();
  EXPECT_EQ(log.text(), "");
  EXPECT_EQ(pool.stats().completed, 3U);
  EXPECT_EQ(pool.stats().cancelled, 0U);
}

TEST_F(Queue, AUsersQueueIsCalledUnderNoLockAndIsRidOfCancelledTasks) {
  ThreadPool pool({.core_threads = 1, .queue = stack});
  stack->on_call = [&] { pool.limits(); };
  occupy(pool, gate);
  pool.execute(log.adder("kept"));
  for (int i = 0; i < 10'000; ++i) pool.submit(log.adder("cancelled")).cancel();
  EXPECT_LT(stack->size(), 2'500U);
  gate.open();
  pool.close();
  EXPECT_EQ(log.text(), "kept");
  EXPECT_EQ(stack->size(), 0U);
}

TEST_F(Queue, AWaitingWorkerTakesItsTaskOutOfAUsersQueue) {
  ThreadPool pool({.core_threads = 1, .queue = stack});
  pool.execute([&] {
    Future<void> awaited = pool.submit(log.adder("awaited"));
    pool.execute(log.adder("newer"));
    awaited.get();
  });
  pool.close();
  EXPECT_EQ(log.text(), "awaited newer");
}

TEST_F(Queue, ATaskPastItsDeadlineExpiresUnrunAndIsNoError) {
  ThreadPool pool({.name = "orders", .core_threads = 1, .on_error = log.error_handler()});
  occupy(pool, gate);
  pool.execute(log.adder("bare"), {.queue_deadline = 1ms});
  pool.submit(log.adder("unread"), {.queue_deadline = 1ms});
  Future<void> late = pool.submit(log.adder("late"), {.queue_deadline = 1ms});
  pool.execute(log.adder("patient"), {.queue_deadline = 1h});
  let_pass(1ms);
  gate.open();
  pool.wait_idle();
  EXPECT_TRUE(throws<Expired>([&] { late.get(); }, "orders"));
  EXPECT_EQ(log.text(), "patient");
  const PoolStats stats = pool.stats();
  EXPECT_EQ(stats.expired, 3U);
  EXPECT_EQ(stats.completed, 5U);
  EXPECT_EQ(stats.failed, 0U);
}

// Takes the pool's lock whenever it is moved or destroyed, so doing either under that lock hangs.
class Meddler {
 public:
  Meddler(ThreadPool& pool, std::atomic<int>& alive) : pool_(&pool), alive_(&alive) { ++alive; }
  Meddler(Meddler&& other) noexcept : Meddler(*other.pool_, *other.alive_) { pool_->limits(); }
  ~Meddler() {
    pool_->limits();
    --*alive_;
  }
  void operator()() const {}

 private:
  ThreadPool* pool_;
  std::atomic<int>* alive_;
};

// Sends meddlers down every path that moves or destroys a task, and returns how many are left.
int meddle(WhenFull policy, const std::shared_ptr<TaskQueue>& queue) {
  Gate gate;
  std::atomic<int> alive{0};
  ThreadPool pool({.core_threads = 1, .queue_capacity = 4, .when_full = policy, .queue = queue});
  const auto meddler = [&] { return Meddler(pool, alive); };
  pool.execute(meddler());
  pool.wait_idle();
  occupy(pool, gate);
  pool.try_execute(meddler());
  for (int i = 0; i < 1100; ++i) pool.submit(meddler()).cancel();
  for (int i = 0; i < 4; ++i) {
    pool.execute(meddler());
    pool.submit(meddler());
  }
  pool.pause(meddler());
  pool.resume();
  pool.pause(meddler());
  pool.shutdown_now();
  gate.open();
  return alive;
}

TEST(Reentry, CapturesMayCallThePoolWhenTheyAreMovedOrDestroyed) {
  for (const auto policy : {WhenFull::caller_runs, WhenFull::discard, WhenFull::discard_oldest}) {
    for (const auto& queue : both_queues()) EXPECT_EQ(meddle(policy, queue), 0);
  }
}

TEST(Reentry, ACapturesDestructorMaySubmitOrCancel) {
  Log log;
  ThreadPool pool(1);
  const auto submitting = [&](const char* name) {
    return [capture = on_destruction([&, name] { pool.execute(log.adder(name)); })] {};
  };
  pool.pause();
  Future<void> inner = pool.submit(submitting("cancelled"));
  pool.submit([capture = on_destruction([&] { inner.cancel(); })] {}).cancel();
  pool.execute(submitting("bare"));
  pool.submit(submitting("submitted"));
  pool.resume();
  pool.wait_idle();
  EXPECT_EQ(log.text(), "cancelled bare submitted");
}

TEST(Reentry, ACancelledCapturesDestructorMayWaitForTheTasksReader) {
  ThreadPool pool(1);
  pool.pause();
  std::optional<Background> reader;
  Future<void> future = pool.submit([joins = on_destruction([&] { reader->join(); })] {});
  reader.emplace([&] { future.wait(); });
  EXPECT_TRUE(future.cancel());
  EXPECT_TRUE(reader->returned());
}

// A job that ran out of turn leaves an entry in the queue, which is then its last owner.
TEST(Reentry, AnErrorThatComesToLightAsTheQueueIsSweptMayStopThePool) {
  const std::array<std::function<void(ThreadPool&)>, 3> sweeps{
      [](ThreadPool& pool) { pool.shutdown_now(); },
      [](ThreadPool& pool) {
        for (int i = 0; i < 2; ++i) pool.execute([] {});  // the second displaces the first
      },
      [](ThreadPool& pool) {
        for (int i = 0; i < 1100; ++i) pool.submit([] {}).cancel();
      }};
  for (const auto& sweep : sweeps) {
    for (const auto& queue : both_queues()) {
      Gate gate;
      ThreadPool pool({.core_threads = 1,
                       .queue_capacity = 1,
                       .when_full = WhenFull::discard_oldest,
                       .on_error = [&](const std::exception_ptr&) { pool.shutdown_now(); },
                       .queue = queue});
      pool.execute([&] {
        pool.submit(thrower("unread")).wait();
        gate.pass();
      });
      gate.await_arrivals();
      sweep(pool);
      EXPECT_EQ(pool.state(), RunState::stop);
      gate.open();
    }
  }
}

TEST(Reentry, EveryCallbackMayCallThePool) {
  Log log;
  std::unique_ptr<ThreadPool> pool;
  const auto visit = [&](const char* name) {
    pool->limits();
    log.add(name);
  };
  pool = std::make_unique<ThreadPool>(
      PoolOptions{.core_threads = 1,
                  .decorator = [&](Task task) { return visit("decorator"), std::move(task); },
                  .on_error = [&](const std::exception_ptr&) { visit("error"); },
                  .on_rejected = [&](Task, ThreadPool&) { visit("rejected"); },
                  .thread_factory =
                      [&](std::function<void()> body) {
                        visit("factory");
                        return std::thread(std::move(body));
                      },
                  .before_task = [&] { visit("before"); },
                  .after_task = [&](const std::exception_ptr&) { visit("after"); },
                  .on_thread_start = [&] { visit("start"); },
                  .on_thread_stop = [&] { visit("stop"); },
                  .on_terminated = [&] { visit("terminated"); }});
  pool->execute(thrower("boom"));
  pool->close();
  pool->execute(thrower("late"));
  EXPECT_EQ(log.text(),
            "decorator factory start before after error stop terminated decorator rejected");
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

}  // namespace
}  // namespace crewpool::test
