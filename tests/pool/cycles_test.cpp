// Pools whose workers block on each other's full queues.

#include <deque>

#include "support/support.hpp"

namespace crewpool::test {
namespace {

// Pools of one worker and no queue, so that each is full while its task runs.
std::deque<ThreadPool> hand_off_pools(std::size_t count) {
  std::deque<ThreadPool> pools;
  for (std::size_t i = 0; i < count; ++i) {
    pools.emplace_back(PoolOptions{.core_threads = 1, .queue_capacity = 0});
  }
  return pools;
}

std::uint64_t overflowed_in(std::deque<ThreadPool>& pools) {
  std::uint64_t overflowed = 0;
  for (ThreadPool& pool : pools) {
    pool.wait_idle();
    overflowed += pool.stats().overflowed;
  }
  return overflowed;
}

// The task of each pool submits to the next, once all are running.
void expect_a_ring_to_turn(std::size_t size) {
  Gate all_full;
  Log log;
  std::deque<ThreadPool> pools = hand_off_pools(size);
  for (std::size_t i = 0; i < size; ++i) {
    pools[i].execute([&, i] {
      all_full.pass();
      pools[(i + 1) % size].execute(log.adder("ran"));
    });
  }
  all_full.await_arrivals(size);
  all_full.open();
  if (log.await(size).size() < size) {
    for (ThreadPool& pool : pools) pool.shutdown_now();
  }
  EXPECT_EQ(overflowed_in(pools), 1U);
}

TEST(Cycles, OnlyTheSubmissionThatClosesOneGoesPastTheCapacity) {
  for (const std::size_t size : {2U, 3U, 7U}) expect_a_ring_to_turn(size);
}

TEST(Cycles, AreFoundAmongAThousandPools) { expect_a_ring_to_turn(scaled_down(1'000)); }

TEST(Cycles, APipelineKeepsItsBackPressure) {
  Gate last_stage;
  Log log;
  std::array<Sleeper, 2> blocked;
  std::deque<ThreadPool> pools = hand_off_pools(3);
  occupy(pools[2], last_stage);
  for (const std::size_t stage : {1U, 0U}) {
    pools[stage].execute([&, stage] {
      blocked[stage].enrol();
      pools[stage + 1].execute(log.adder("ran"));
    });
    blocked[stage].await_sleep();
  }
  EXPECT_EQ(log.text(), "");
  last_stage.open();
  log.await(2);
  EXPECT_EQ(overflowed_in(pools), 0U);
}

TEST(Cycles, AWaitThatIsOverClosesNone) {
  std::deque<ThreadPool> pools = hand_off_pools(2);
  for (const std::size_t from : {0U, 1U}) {
    Gate gate;
    ThreadPool& full = pools[1 - from];
    occupy(full, gate);
    const auto offer = [&] { return full.try_execute_for(std::chrono::milliseconds(1), [] {}); };
    EXPECT_FALSE(pools[from].submit(offer).get());
    gate.open();
    EXPECT_EQ(overflowed_in(pools), 0U);
  }
}

}  // namespace
}  // namespace crewpool::test
