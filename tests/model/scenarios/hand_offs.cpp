// Work that changes threads with neither a lock nor the queue.

#include <algorithm>
#include <array>

#include "scenarios/support.hpp"

namespace scenarios {
namespace {

SCENARIO(a_step_that_runs_next_is_run_or_cancelled, .effort = 0.5) {
  int runs = 0;
  Gate gate;
  ThreadPool pool(2);
  Future<Capture> end = pool.submit([&] { return gate.pass(), capture(); })
                            .then(pool, [&](Capture value) { return ++runs, std::move(value); })
                            .then(pool, [&](Capture value) { return ++runs, std::move(value); });
  gate.opened.add();
  dawdle(20us);
  CHECK(end.cancel_and_wait() || (*end.get() == 1 && runs == 2));
  runs = 0;
}

SCENARIO(a_step_that_runs_next_is_not_lost_in_a_shutdown, .effort = 0.25) {
  int runs = 0;
  ThreadPool pool(1);
  pool.submit([] { dawdle(20us); }).then(pool, [&] { ++runs; }).then(pool, [&] { ++runs; });
  pool.shutdown();
  pool.close();
  CHECK(runs == 2);
}

SCENARIO(timeouts_that_another_thread_beats_are_freed_by_later_ones_or_by_sorting, .effort = 0.5) {
  ThreadPool pool(1);
  Scheduler scheduler(pool);
  std::array<Promise<void>, 7> promises;
  const auto limit = [&](std::size_t i) {
    return promises[i].get_future().with_timeout(scheduler, 1s);
  };
  const std::array first{limit(0), limit(1), limit(2), limit(3)};
  const auto beat = [&] {
    for (std::size_t i = 0; i < first.size(); ++i) promises[i].set_value();
  };
  at_once(beat, [&] {
    dawdle(20us);
    for (std::size_t i = first.size(); i < promises.size(); ++i) limit(i).cancel();
    scheduler.shutdown();
  });
  CHECK(scheduler.stats().pending == 0);
}

SCENARIO(a_timeout_in_an_inbox_fires_unless_it_is_beaten, .effort = 0.25) {
  ThreadPool pool(1);
  Scheduler scheduler(pool);
  scheduler.schedule(9ms, [] {}).cancel();
  Promise<Capture> promise;
  Future<Capture> future = promise.get_future().with_timeout(scheduler, 9ms);
  dawdle(9900us);
  const bool was_set = promise.set_value(capture());
  try {
    CHECK(*future.get() == 1 && was_set);
  } catch (const TimedOut&) {
    CHECK(!was_set);
  }
}

SCENARIO(a_group_ends_with_members_in_several_blocks, .effort = 0.5) {
  std::array<int, 5> data{};
  ThreadPool pool(2);
  TaskGroup group(pool);
  group.spawn([&] {
    group.spawn([&] { ++data[0]; });
    group.spawn([&] { ++data[1]; });
  });
  for (std::size_t i = 2; i < data.size(); ++i) group.spawn([&, i] { ++data[i]; });
  dawdle(50us);
  group.wait();
  CHECK(std::ranges::count(data, 1) == std::ssize(data));
}

SCENARIO(a_contexts_last_owner_sees_what_the_others_did, .effort = 0.25) {
  ContextLocal<Capture> local;
  ThreadPool pool(2);
  const auto scope = local.set(capture());
  for (int i = 0; i < 2; ++i) pool.execute([&] { CHECK(**local.get() == 1); });
}

SCENARIO(leased_tokens_are_taken_once, .effort = 0.25) {
  ThreadPool pool(1);
  Scheduler scheduler(pool);
  RateLimiter limiter(scheduler, {.per_second = 1e-3, .burst = 1'000'000'000'000});
  const auto take_three = [&] {
    for (int i = 0; i < 3; ++i) CHECK(limiter.try_acquire());
  };
  at_once(take_three, take_three);
  CHECK(limiter.stats().in_use >= 5 && limiter.stats().in_use <= 6);
}

SCENARIO(a_completion_queue_is_destroyed_while_its_member_settles, .effort = 0.25) {
  Promise<Capture> promise;
  auto queue = std::make_unique<CompletionQueue<Capture>>();
  queue->add(promise.get_future());
  at_once([&] { CHECK(promise.set_value(capture())); }, [&] { queue.reset(); });
}

}  // namespace
}  // namespace scenarios
