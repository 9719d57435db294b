// Workers that start, retire and fail to start.

#include <crewpool/schedule/scheduler.hpp>

#include <array>
#include <list>

#include "scenarios/runs.hpp"
#include "scenarios/support.hpp"

namespace scenarios {
namespace {

// Offers a task on each of `count` threads, and calls `meanwhile`, while any further thread may
// fail to start. Exactly the tasks that the pool accepts must run.
template <std::size_t count>
void offer_while_starts_fail(ThreadPool& pool, const std::function<void()>& meanwhile = [] {}) {
  Runs<count> runs;
  std::array<int, count> accepted{};
  {
    Count all_started;
    std::list<Thread> submitters;
    for (std::size_t i = 0; i < count; ++i) {
      submitters.emplace_back([&, i] {
        all_started.await();
        accepted[i] = offered(pool, runs.task(i));
      });
    }
    model::let_starts_fail();
    all_started.add();
    dawdle(50us);
    meanwhile();
  }
  pool.wait_idle();
  CHECK(runs.of == accepted);
}

PoolOptions fleeting_workers() {
  return {.core_threads = 0,
          .max_threads = 1 + model::choose(2),
          .queue_capacity = model::choose(2),
          .keep_alive = std::array{0us, 20us}[model::choose(2)]};
}

SCENARIO(the_last_worker_to_retire_strands_no_task) {
  Runs<3> runs;
  ThreadPool pool({.core_threads = 0, .max_threads = 1, .keep_alive = 20us});
  runs.one_by_one(pool);
}

SCENARIO(resizing_strands_no_task) {
  Runs<5> runs;
  ThreadPool pool({.core_threads = 2, .queue_capacity = 2});
  at_once(
      [&] {
        for (std::size_t i = 0; i < runs.of.size(); ++i) pool.execute(runs.task(i));
      },
      [&] {
        dawdle();
        pool.resize({.core_threads = 1, .max_threads = 1, .queue_capacity = 1});
        pool.resize({.core_threads = 2, .max_threads = 2});
      });
  runs.done.await(5);
}

SCENARIO(prestart_replaces_no_worker_that_retires_meanwhile) {
  ThreadPool pool({.core_threads = 2, .keep_alive = 1ns, .core_timeout = true});
  CHECK(pool.prestart() == 2);
}

SCENARIO(a_failed_start_strands_neither_task_nor_submitter) {
  ThreadPool pool(fleeting_workers());
  offer_while_starts_fail<4>(pool);
}

SCENARIO(a_refused_task_runs_once_on_its_caller) {
  PoolOptions options = fleeting_workers();
  if (model::choose(2) == 0) {
    options.when_full = WhenFull::caller_runs;
  } else {
    options.on_rejected = [](Task task, ThreadPool&) { task(); };
  }
  ThreadPool pool(std::move(options));
  offer_while_starts_fail<3>(pool);
}

SCENARIO(a_pool_terminates_though_a_start_fails_as_it_shuts_down) {
  ThreadPool pool(fleeting_workers());
  offer_while_starts_fail<2>(pool, [&] {
    pool.shutdown();
    CHECK(pool.await_termination(Duration::never()));
  });
}

SCENARIO(a_pause_falls_quiet_though_a_start_fails) {
  Count resumed;
  ThreadPool pool(fleeting_workers());
  offer_while_starts_fail<2>(pool, [&] {
    pool.pause([&] {
      pool.resume();
      resumed.add();
    });
    resumed.await();
  });
}

SCENARIO(a_due_job_tries_again_for_a_thread) {
  ThreadPool pool(fleeting_workers());
  Scheduler scheduler(pool);
  ScheduledFuture<Capture> first = scheduler.schedule(100us, capture);
  ScheduledFuture<Capture> second = scheduler.schedule(100us, capture);
  model::let_starts_fail();
  CHECK(*first.get() + *second.get() == 2);
}

}  // namespace
}  // namespace scenarios
