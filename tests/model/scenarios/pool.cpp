// The queue, the wake-up protocol and the run states.

#include <crewpool/task/context.hpp>

#include <algorithm>
#include <array>

#include "pool/pool.hpp"
#include "scenarios/runs.hpp"
#include "scenarios/support.hpp"

namespace scenarios {
namespace {

SCENARIO(a_task_wakes_a_worker_whenever_it_comes) {
  Runs<4> runs;
  ThreadPool pool(1 + model::choose(2));
  runs.one_by_one(pool);
}

SCENARIO(tasks_of_two_producers_run_once_while_blocks_are_reused) {
  Runs<14> runs;
  ThreadPool pool(2);
  const auto produce = [&](std::size_t first) {
    for (std::size_t i = first; i < runs.of.size(); i += 2) pool.execute(runs.task(i));
  };
  at_once([&] { produce(0); }, [&] { produce(1); });
  pool.wait_idle();
  CHECK(runs.all_once());
}

SCENARIO(a_worker_is_free_once_its_result_has_been_seen) {
  ThreadPool pool({.core_threads = 1, .queue_capacity = 0});
  for (int round = 0; round < 2; ++round) {
    pool.submit([] {}).get();
    CHECK(pool.try_execute([] {}));
    pool.wait_idle();
  }
}

SCENARIO(one_worker_runs_tasks_in_order) {
  int next = 0;
  ThreadPool pool(1);
  for (int i = 0; i < 8; ++i) pool.execute([&next, i] { CHECK(next++ == i); });
  pool.close();
  CHECK(next == 8);
}

SCENARIO(no_task_waits_while_a_worker_sleeps) {
  Count met;
  ThreadPool pool({.core_threads = 3, .prestart = true});
  const auto meet = [&] {
    met.add();
    met.await(3);
  };
  for (unsigned i = model::choose(3); i > 0; --i) pool.execute([] {});
  dawdle();
  at_once([&] { pool.execute(meet); },
          [&] {
            pool.execute(meet);
            pool.execute(meet);
          });
  met.await(3);
}

SCENARIO(a_task_from_a_busy_worker_reaches_another) {
  Count child_ran;
  ThreadPool pool({.core_threads = 2, .prestart = true});
  dawdle();
  pool.execute([&] {
    pool.execute([&] { child_ran.add(); });
    child_ran.await();
  });
  child_ran.await();
}

SCENARIO(a_pool_admits_exactly_its_threads_and_capacity) {
  Gate gate;
  Count admitted;
  const std::size_t capacity = model::choose(3);
  ThreadPool pool({.core_threads = 1, .max_threads = 2, .queue_capacity = capacity});
  for (unsigned i = model::choose(4); i > 0; --i) pool.execute([] {});
  pool.wait_idle();
  const auto fill = [&] {
    while (pool.try_execute([&] { gate.pass(); })) admitted.add();
  };
  at_once(fill, fill);
  CHECK(admitted.read() == 2 + capacity);
  gate.opened.add();
}

SCENARIO(a_blocked_submitter_gets_its_room) {
  Runs<6> runs;
  ThreadPool pool({.core_threads = 1 + model::choose(2), .queue_capacity = model::choose(3)});
  const auto produce = [&](std::size_t first) {
    for (std::size_t i = first; i < runs.of.size(); i += 2) pool.execute(runs.task(i));
  };
  at_once([&] { produce(0); }, [&] { produce(1); });
  runs.done.await(6);
}

SCENARIO(nothing_runs_in_a_quiet_pool) {
  Runs<5> runs;
  Count quiet;
  ThreadPool pool(2);
  at_once(
      [&] {
        for (std::size_t i = 0; i < runs.of.size(); ++i) pool.execute(runs.task(i));
      },
      [&] {
        dawdle();
        pool.pause([&] {
          CHECK(std::ranges::count(runs.of, 1) == runs.done.read());
          pool.resume();
          quiet.add();
        });
      });
  quiet.await();
  runs.done.await(5);
}

// A worker may be about to take the task throughout, and find the head as it left it.
SCENARIO(a_task_that_starts_after_a_pause_sees_what_was_done_in_it) {
  int data = 0;
  Count resumed;
  ThreadPool pool({.core_threads = 1, .prestart = true});
  for (std::uint32_t round = 1; round <= 2; ++round) {
    pool.execute([&] { ++data; });
    dawdle(50us);
    pool.pause([&] {
      ++data;
      pool.resume();
      resumed.add();
    });
    resumed.await(round);
  }
}

SCENARIO(a_task_that_races_shutdown_runs_or_is_refused) {
  Runs<4> runs;
  std::array<int, 4> accepted{};
  ThreadPool pool({.core_threads = 1 + model::choose(2), .queue_capacity = 1 + model::choose(3)});
  at_once(
      [&] {
        for (std::size_t i = 0; i < accepted.size(); ++i) accepted[i] = offered(pool, runs.task(i));
      },
      [&] {
        dawdle();
        pool.shutdown();
      });
  CHECK(pool.await_termination(Duration::never()));
  CHECK(runs.of == accepted);
}

SCENARIO(a_task_that_races_shutdown_now_runs_or_is_refused_or_handed_back) {
  Runs<5> runs;
  std::array<int, 5> accepted{};
  ThreadPool pool(1 + model::choose(2));
  at_once(
      [&] {
        for (std::size_t i = 0; i < accepted.size(); ++i) accepted[i] = offered(pool, runs.task(i));
      },
      [&] {
        dawdle();
        for (Task& task : pool.shutdown_now()) task();
      });
  pool.close();
  CHECK(runs.of == accepted);
}

SCENARIO(a_terminated_state_shows_what_the_tasks_did) {
  Runs<1> runs;
  ThreadPool pool(1);
  pool.execute(runs.task(0));
  pool.shutdown();
  while (pool.state() != RunState::terminated) std::this_thread::yield();
  CHECK(runs.all_once());
}

SCENARIO(a_pool_ends_after_an_adapter_has_left_its_decorator) {
  int decorated = 0;
  int at_the_end = 0;
  PoolOptions options{.core_threads = 1};
  options.decorator = [&](Task task) {
    ++decorated;
    dawdle();
    return task;
  };
  options.on_terminated = [&] { at_the_end = decorated; };
  ThreadPool pool(std::move(options));
  const auto handle = detail::PoolAccess::pool(pool);
  Task task = [] {};
  at_once([&] { handle->wrap_unless_shut_down(task); },
          [&] {
            dawdle();
            pool.close();
          });
  CHECK(at_the_end == decorated);
}

SCENARIO(closing_runs_the_children_of_running_tasks) {
  Runs<3> runs;
  ThreadPool pool({.core_threads = 2, .queue_capacity = model::choose(3)});
  pool.execute([&] {
    for (std::size_t i = 0; i < runs.of.size(); ++i) pool.execute(runs.task(i));
  });
  pool.close();
  CHECK(runs.all_once());
}

SCENARIO(workers_go_past_the_capacity_while_others_wait_for_room) {
  Runs<9> runs;
  ThreadPool pool({.core_threads = 2, .queue_capacity = 1});
  const auto produce = [&](std::size_t first) {
    for (std::size_t i = first; i < runs.of.size(); i += 3) pool.execute(runs.task(i));
  };
  pool.execute([&] { produce(0); });
  pool.execute([&] { produce(1); });
  produce(2);
  runs.done.await(9);
  pool.wait_idle();
  CHECK(runs.all_once());
}

SCENARIO(a_task_may_destroy_its_pool_before_execute_returns) {
  Count destroyed;
  auto* pool = new ThreadPool({.core_threads = 1 + model::choose(2)});
  for (unsigned i = model::choose(4); i > 0; --i) pool->execute([] {});
  dawdle();
  pool->execute([pool, &destroyed] {
    delete pool;
    destroyed.add();
  });
  destroyed.await();
}

SCENARIO(discarding_the_oldest_loses_count_of_nothing) {
  Runs<6> runs;
  ThreadPool pool({.core_threads = 1, .queue_capacity = 2, .when_full = WhenFull::discard_oldest});
  const auto produce = [&](std::size_t first) {
    for (std::size_t i = first; i < runs.of.size(); i += 2) pool.execute(runs.task(i));
  };
  at_once([&] { produce(0); }, [&] { produce(1); });
  pool.wait_idle();
  const PoolStats stats = pool.stats();
  CHECK(stats.completed == runs.done.read());
  CHECK(stats.completed + stats.rejected == runs.of.size());
}

SCENARIO(whoever_has_a_result_finds_its_task_counted) {
  model::assume_no_preemption();
  ThreadPool pool(1);
  for (std::uint64_t count = 1; count <= 3; ++count) {
    pool.submit([] {}).get();
    const PoolStats stats = pool.stats();
    CHECK(stats.completed == count && stats.active == 0);
  }
}

SCENARIO(a_context_outlives_the_tasks_that_share_it) {
  ContextLocal<int> local;
  ThreadPool pool(2);
  const auto scope = local.set(1);
  for (int i = 0; i < 3; ++i) pool.execute([&] { CHECK(*local.get() == 1); });
}

// Only a task whose wait is not timed shares a record, and a thread's first few are timed.
SCENARIO(submitters_share_the_record_of_a_task_name, .effort = 0.25) {
  Count warm;
  ThreadPool pool({.core_threads = 1, .metrics = true});
  const auto produce = [&] {
    auto* monitor = detail::PoolAccess::pool(pool)->monitor();
    while (monitor->wants_wait_timed()) continue;
    warm.add();
    warm.await(2);
    for (int i = 0; i < 2; ++i) pool.execute([] {}, {.name = "shared"});
  };
  at_once(produce, produce);
}

}  // namespace
}  // namespace scenarios
