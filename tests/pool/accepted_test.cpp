// Continuations, resumptions and due jobs, beside a pool's other tasks.

#include <crewpool/pool/priority_queue.hpp>

#include "support/support.hpp"

namespace crewpool::test {
namespace {

class AcceptedWork : public testing::Test {
 protected:
  static PoolOptions by_priority() {
    return {.core_threads = 1, .prestart = true, .queue = std::make_shared<PriorityQueue>()};
  }

  Log log;
};

TEST_F(AcceptedWork, WaitsBehindAnUrgentTask) {
  ThreadPool pool(by_priority());
  Scheduler scheduler(pool);
  pool.pause();
  ready_future().then(pool, log.adder("step"));
  scheduler.schedule(Duration::zero(), log.adder("job"));
  EXPECT_TRUE(eventually([&] { return pool.stats().queued == 2; }));
  pool.execute(log.adder("urgent"), {.priority = 1});
  pool.resume();
  EXPECT_EQ(log.await(3), (Strings{"urgent", "step", "job"}));
}

TEST_F(AcceptedWork, HasThePriorityOfTheTaskThatItContinues) {
  ThreadPool pool(by_priority());
  pool.pause();
  pool.execute(log.adder("middle"), {.priority = 1});
  pool.execute(log.adder("plain"));
  pool.submit(log.adder("low"), {.priority = -1}).then(pool, log.adder("low-step"));
  pool.execute(log.adder("lowest"), {.priority = -2});
  pool.submit(log.adder("high"), {.priority = 2})
      .then(pool, log.adder("step"))
      .then(pool, log.adder("step"));
  pool.resume();
  pool.wait_idle();
  EXPECT_EQ(log.text(), "high step step middle plain low low-step lowest");
}

Future<void> await_then_log(Future<void> input, Log& log) {
  co_await std::move(input);
  log.add("resumed");
}

TEST_F(AcceptedWork, ResumesACoroutineWithItsPriority) {
  Promise<void> input;
  ThreadPool pool(by_priority());
  pool.execute([&] { return await_then_log(input.get_future(), log); }, {.priority = 2});
  pool.wait_idle();
  pool.pause();
  pool.execute(log.adder("middle"), {.priority = 1});
  pool.execute(log.adder("urgent"), {.priority = 3});
  input.set_value();
  pool.resume();
  EXPECT_EQ(log.await(3), (Strings{"urgent", "resumed", "middle"}));
}

TEST_F(AcceptedWork, RunsThoughTheQueueThrows) {
  ThreadPool pool(
      {.core_threads = 1, .prestart = true, .queue = std::make_shared<RefusingQueue>()});
  EXPECT_EQ(ready_future().then(pool, [] { return 7; }).get(), 7);
}

TEST_F(AcceptedWork, IsNeverEvictedFromACustomQueue) {
  PoolOptions options = by_priority();
  options.queue_capacity = 2;
  options.when_full = WhenFull::discard_oldest;
  ThreadPool pool(std::move(options));
  pool.pause();
  ready_future().then(pool, log.adder("step"));
  for (const char* name : {"a", "b", "c", "d"}) pool.execute(log.adder(name));
  pool.resume();
  pool.wait_idle();
  EXPECT_EQ(log.text(), "step c d");
}

void chain_until(ThreadPool& pool, const std::atomic<bool>& done) {
  if (!done) ready_future().then(pool, [&] { chain_until(pool, done); });
}

TEST_F(AcceptedWork, PastTheCapacityStarvesNoDueJob) {
  for (const int chains : {4, 2'000}) {
    std::atomic<bool> done = false;
    ThreadPool pool({.core_threads = 1, .queue_capacity = 1});
    Scheduler scheduler(pool);
    pool.pause();
    for (int i = 0; i < chains; ++i) chain_until(pool, done);
    pool.resume();
    for (int i = 0; i < 3 && !HasFailure(); ++i) {
      EXPECT_TRUE(scheduler.schedule(Duration::zero(), [] {}).wait_for(patience));
    }
    done = true;
    pool.wait_idle();
  }
}

}  // namespace
}  // namespace crewpool::test
