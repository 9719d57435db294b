// The parts of a pool, each without the others that it does not need.

#include <array>
#include <optional>

#include "pool/admission.hpp"
#include "pool/task_runner.hpp"
#include "support/support.hpp"

namespace crewpool::test {
namespace {

using detail::PoolLock;
using Verdict = detail::Pool::Verdict;

TEST(RunStatus, OnlyAdvancesAndThatEndsAPause) {
  detail::RunStatus status(nullptr);
  EXPECT_TRUE(status.set_paused(true));
  EXPECT_FALSE(status.set_paused(true));
  EXPECT_FALSE(status.lets_tasks_start());
  EXPECT_TRUE(status.advance_to(RunState::shutdown));
  EXPECT_FALSE(status.set_paused(true));
  EXPECT_TRUE(status.lets_tasks_start());
  EXPECT_TRUE(status.advance_to(RunState::stop));
  EXPECT_FALSE(status.advance_to(RunState::shutdown));
  EXPECT_FALSE(status.lets_tasks_start());
}

TEST(WaitForGraph, RefusesOnlyTheEdgeThatWouldCloseACycle) {
  std::array<detail::WaitForNode, 4> pools;
  std::array<detail::WaitForEdge, 5> edges;
  std::optional<detail::WaitForEdge> last_leg(std::in_place);
  EXPECT_TRUE(edges[0].try_add(&pools.at(0), pools[1]));
  EXPECT_TRUE(edges[1].try_add(&pools.at(0), pools[2]));
  EXPECT_TRUE(edges[2].try_add(&pools.at(1), pools[2]));
  EXPECT_TRUE(last_leg->try_add(&pools.at(2), pools[3]));
  EXPECT_TRUE(edges[3].try_add(nullptr, pools[0]));
  EXPECT_FALSE(edges[4].try_add(&pools.at(3), pools[3]));
  EXPECT_FALSE(edges[4].try_add(&pools.at(3), pools[0]));
  last_leg.reset();
  EXPECT_TRUE(edges[4].try_add(&pools.at(3), pools[0]));
}

TEST(TaskRunner, CallsTheHooksAroundATaskAndCountsItsFailure) {
  Log log;
  const PoolOptions options{.before_task = log.adder("before"), .after_task = log.error_handler()};
  const auto errors = std::make_shared<detail::ErrorSink>("runner", log.error_handler());
  const detail::RunStatus status(nullptr);
  const detail::ThreadStarter starter(options);
  const detail::TaskRunner runner(options, errors, status, starter, nullptr);
  detail::Worker worker;
  Task task = thrower("error");
  runner.run(worker, task);
  EXPECT_FALSE(task);
  EXPECT_EQ(log.text(), "before error error");
  EXPECT_EQ(std::pair(worker.completed.read(), worker.failed.read()), std::pair(1ULL, 1ULL));
}

// Workers whose threads end at once, so that the test can play their part.
class PoolCore : public testing::Test, detail::PoolMutex::Owner, detail::WorkerSet::Owner {
 protected:
  ~PoolCore() override {
    RemovedJobs removed;
    std::vector<Task> left;
    queue.slots().end_lease();
    queue.take_all(lock, left, removed);
    for (const auto& worker : started) worker->thread->join();
  }

  // Fills the slot that it is given.
  Verdict admit(const detail::AdmissionRequest& request = {}) {
    const detail::Reservation place = admission.admit(lock, request);
    if (place.slot != nullptr) place.slot->put([] {});
    if (place.verdict == Verdict::new_worker) started.back()->progress.begin();
    return place.verdict;
  }

  using RemovedJobs = detail::RemovedJobs;
  const PoolOptions options{.core_threads = 1, .max_threads = 2, .queue_capacity = 1};
  const detail::Limits limits = detail::Limits::from(options);
  const detail::ThreadStarter starter{options};
  std::vector<std::shared_ptr<detail::Worker>> started;
  bool starts_fail = false;
  int failures = 0;
  detail::PoolMutex mutex{*this};
  detail::RunStatus status{nullptr};
  detail::Drain drain;
  detail::WorkQueue queue{mutex, nullptr};
  detail::WorkerSet workers{*this, mutex, limits, queue.slots(), starter, 0};
  detail::Admission admission{mutex, Growth::queue_first, limits, status, drain, queue, workers};
  PoolLock lock{mutex};

 private:
  void before_unlock() noexcept override {}
  void start_failed(PoolLock& /*lock*/) noexcept override { ++failures; }
  std::function<void()> thread_body(const std::shared_ptr<detail::Worker>& worker) override {
    if (starts_fail) throw std::runtime_error("no threads today");
    started.push_back(worker);
    return [] {};
  }
};

TEST_F(PoolCore, AdmissionTriesTheCoreTheQueueAndTheMaxInTurn) {
  EXPECT_EQ(admit(), Verdict::new_worker);
  EXPECT_EQ(admit(), Verdict::queued);
  EXPECT_EQ(admit(), Verdict::new_worker);
  EXPECT_EQ(admit(), Verdict::full);
  EXPECT_EQ(admit({.past_capacity = true}), Verdict::queued);
  EXPECT_EQ(admission.overflowed(), 1U);
  status.advance_to(RunState::shutdown);
  EXPECT_EQ(admit({.past_capacity = true}), Verdict::shut_down);
  EXPECT_EQ(admit({.past_capacity = true, .was_accepted = true}), Verdict::queued);
}

TEST_F(PoolCore, AdmissionCountsAWorkerThatHasFinishedAsFreeExactlyOnce) {
  while (admit() != Verdict::full) continue;
  detail::Worker& worker = *started.front();
  worker.progress.finish();
  EXPECT_EQ(admit(), Verdict::queued);
  EXPECT_EQ(admit(), Verdict::full);
  queue.slots().take(worker.reader)->take();  // it has yet to begin that task
  EXPECT_EQ(admit(), Verdict::full);
  queue.slots().report(worker.reader);
}

TEST_F(PoolCore, TheWorkerSetRecordsAFailedStart) {
  starts_fail = true;
  EXPECT_EQ(admit(), Verdict::no_thread);
  EXPECT_EQ(failures, 1);
  EXPECT_TRUE(contains(workers.last_failure(), "no threads today"));
  EXPECT_TRUE(workers.all_gone());
}

TEST_F(PoolCore, TheWorkerSetUsesAnIndexAgainButNoNumber) {
  for (int i = 0; i < 2; ++i) ASSERT_TRUE(workers.start_idle(lock));
  workers.remove(*started[0]);
  ASSERT_TRUE(workers.start_idle(lock));
  EXPECT_EQ(workers.live(), 2);
  EXPECT_EQ(started[1]->index, 1U);
  EXPECT_EQ(started[2]->index, 0U);
  EXPECT_EQ(started[2]->number, 3U);
}

TEST_F(PoolCore, TheWorkerSetKnowsWhoIsOnTheWayToATask) {
  ASSERT_EQ(admit(), Verdict::new_worker);
  ASSERT_TRUE(workers.start_idle(lock));
  const detail::Worker& waiter = *started[0];
  EXPECT_FALSE(workers.has_one_on_its_way(waiter));
  ASSERT_EQ(admit(), Verdict::queued);
  EXPECT_TRUE(workers.has_one_on_its_way(waiter));
  workers.mark_stalled();
  EXPECT_FALSE(workers.has_one_on_its_way(waiter));
}

TEST_F(PoolCore, TheWorkQueueCountsNoTombstoneAndEvictsTheOldestTask) {
  Log log;
  queue.slots().claim(0).slot->put(Task());
  queue.add_tombstone();
  for (const char* name : {"old", "new"}) queue.slots().claim(0).slot->put(log.adder(name));
  EXPECT_EQ(queue.backlog(), 2);
  RemovedJobs removed;
  Task victim;
  queue.evict_oldest(lock, /*workers_take=*/true, victim, removed);
  victim();
  EXPECT_EQ(log.text(), "old");
  EXPECT_EQ(queue.tasks(), 1);
  EXPECT_EQ(queue.tombstones(), 0);
}

}  // namespace
}  // namespace crewpool::test
