// Taking tasks out of the middle of the queue, and custom queues. Two tombstones start a purge.

#include <crewpool/pool/priority_queue.hpp>

#include <stdexcept>

#include "scenarios/batch.hpp"

namespace scenarios {
namespace {

// The built-in queue, or one that gives the same order through the TaskQueue interface.
std::shared_ptr<TaskQueue> either_queue() {
  return model::choose(2) == 0 ? nullptr : std::make_shared<PriorityQueue>();
}

// Lets the next tasks pile up for a while, or not.
void keep_busy(ThreadPool& pool) {
  pool.execute([] { dawdle(); });
}

// No tombstone or spare token has been lost or counted twice.
void check_is_empty(ThreadPool& pool) {
  pool.wait_idle();
  pool.pause();
  CHECK(pool.try_execute([] {}) && pool.stats().queued == 1);
}

SCENARIO(a_purge_keeps_the_other_tasks_in_order) {
  int next = 0;
  Count ran;
  ThreadPool pool({.core_threads = 1, .queue = either_queue()});
  const auto add_task = [&](int number) {
    pool.execute([&, number, one = capture()] {
      CHECK(std::exchange(next, next + *one) == number);
      ran.add();
    });
  };
  keep_busy(pool);
  Batch doomed;
  for (int i = 0; i < 2; ++i) {
    add_task(i);
    doomed.add(pool, 2);
  }
  at_once([&] { doomed.cancel(); },
          [&] {
            add_task(2);
            add_task(3);
          });
  ran.await(4);
  check_is_empty(pool);
}

SCENARIO(no_task_waits_while_a_worker_sleeps_after_a_purge) {
  Count met;
  ThreadPool pool({.core_threads = 2, .prestart = true, .queue = either_queue()});
  const auto meet = [&] {
    met.add();
    met.await(2);
  };
  pool.pause();
  Batch first(pool, 2);
  pool.execute(meet);
  Batch second(pool, 2);
  const Thread cancels([&] { first.cancel(); });
  at_once([&] { second.cancel(); },
          [&] {
            pool.resume();
            pool.execute(meet);
          });
  met.await(2);
}

SCENARIO(a_purge_leaves_the_bounds_exact) {
  Gate gate;
  int admitted = 0;
  ThreadPool pool({.core_threads = 1, .queue_capacity = 3, .queue = either_queue()});
  keep_busy(pool);
  Batch doomed(pool, 3);
  const auto fill = [&] {
    while (pool.try_execute([&] { gate.pass(); })) ++admitted;
  };
  at_once([&] { doomed.cancel(); }, fill);
  admitted > 0 ? gate.entered.await() : pool.wait_idle();
  fill();
  CHECK(admitted == 4);
  gate.opened.add();
}

SCENARIO(a_purge_strands_no_blocked_submitter_while_the_pool_is_resized) {
  ThreadPool pool(
      {.core_threads = 1, .queue_capacity = 3, .keep_alive = 20us, .queue = either_queue()});
  keep_busy(pool);
  Batch doomed(pool, 3);
  const Thread cancels([&] { doomed.cancel(); });
  at_once([&] { CHECK(Batch(pool, 3).count_results() == 3); },
          [&] {
            pool.resize({.core_threads = 2, .max_threads = 2, .queue_capacity = 1});
            dawdle();
            pool.resize({.core_threads = 0, .max_threads = 1});
          });
}

SCENARIO(a_purge_may_race_either_shutdown, .effort = 0.5) {
  ThreadPool pool({.core_threads = 1, .queue = either_queue(), .metrics = model::choose(4) == 0});
  keep_busy(pool);
  const unsigned others = model::choose(2);
  Batch kept(pool, others);
  Batch doomed(pool, 3);
  at_once([&] { doomed.cancel(); },
          [&] {
            if (model::choose(2) == 0) return pool.shutdown();
            for (Task& task : pool.shutdown_now()) task();
          });
  CHECK(pool.await_termination(Duration::never()) && kept.count_results() == others);
}

SCENARIO(a_waiting_worker_purges_the_entries_of_what_it_ran) {
  ThreadPool pool({.core_threads = 1 + model::choose(2), .queue = either_queue()});
  Future<std::uint64_t> parent = pool.submit([&] { return Batch(pool, 3).count_results(); });
  CHECK(Batch(pool, 1).count_results() == 1 && parent.get() == 3);
  check_is_empty(pool);
}

SCENARIO(each_task_of_a_pool_that_discards_and_purges_is_counted_once) {
  ThreadPool pool({.core_threads = 1,
                   .queue_capacity = 2,
                   .when_full = WhenFull::discard_oldest,
                   .queue = either_queue()});
  keep_busy(pool);
  Batch doomed(pool, 2);
  std::array<Batch, 2> later;
  {
    const Thread cancels([&] { doomed.cancel(); });
    at_once([&] { later[0].add(pool, 2); }, [&] { later[1].add(pool, 2); });
  }
  const std::uint64_t results = later[0].count_results() + later[1].count_results();
  pool.wait_idle();
  const PoolStats stats = pool.stats();
  CHECK(stats.completed > results && stats.completed + stats.cancelled + stats.rejected == 7);
  check_is_empty(pool);
}

SCENARIO(discarding_the_oldest_may_race_shutdown_now) {
  ThreadPool pool({.core_threads = 1,
                   .queue_capacity = 1,
                   .when_full = WhenFull::discard_oldest,
                   .queue = either_queue()});
  keep_busy(pool);
  Batch batch;
  at_once([&] { batch.add(pool, 3); },
          [&] {
            dawdle(50us);
            for (Task& task : pool.shutdown_now()) task();
          });
  CHECK(batch.count_results() + pool.stats().rejected == 3);
}

SCENARIO(an_error_that_a_sweep_brings_to_light_may_stop_the_pool) {
  Count reported;
  Count dropped;
  const auto stop = [&](ThreadPool& pool) {
    pool.shutdown_now();
    reported.add();
  };
  ThreadPool pool({.core_threads = 1,
                   .queue_capacity = 2,
                   .when_full = WhenFull::discard_oldest,
                   .on_error = [&](const std::exception_ptr&) { stop(pool); },
                   .queue = either_queue()});
  pool.execute([&] {
    pool.submit([] { throw std::runtime_error("unread"); }).wait();
    dropped.add();
    dawdle();
  });
  dropped.await();
  at_once([&] { Batch(pool, 1).cancel(); }, [&] { Batch(pool, 2); });
  pool.close();
  CHECK(reported.read() == 1);
}

SCENARIO(the_highest_priority_starts_first_whoever_submitted_it) {
  int last = 4;
  ThreadPool pool({.core_threads = 1, .queue = std::make_shared<PriorityQueue>()});
  pool.pause();
  const auto add_two = [&](int lower) {
    for (const int priority : {lower, lower + 2}) {
      pool.execute([&, priority] { CHECK(--last == priority); }, {.priority = priority});
      Batch(pool, 2).cancel();
    }
  };
  at_once([&] { add_two(0); }, [&] { add_two(1); });
  pool.close();
  CHECK(last == 0);
}

// Has no room for a task of negative priority.
class ChoosyQueue final : public TaskQueue {
 public:
  void push(QueuedTask task) override {
    if (task.priority() < 0) throw std::length_error("no room");
    tasks_.push(std::move(task));
  }
  QueuedTask pop() noexcept override { return tasks_.pop(); }
  std::vector<QueuedTask> remove_withdrawn() override { return tasks_.remove_withdrawn(); }

 private:
  PriorityQueue tasks_;
};

SCENARIO(a_push_that_throws_costs_no_place_even_if_its_job_is_being_cancelled) {
  ThreadPool stopped(1);
  stopped.pause();
  Batch moved(stopped, 1);
  std::vector<Task> handed_back = stopped.shutdown_now();
  ThreadPool pool({.core_threads = 1, .queue = std::make_shared<ChoosyQueue>()});
  keep_busy(pool);
  Batch doomed(pool, 1);
  Batch kept(pool, 1);
  at_once(
      [&] {
        try {
          pool.execute(std::move(handed_back.front()), {.priority = -1});
          model::fail("the queue's exception was lost");
        } catch (const std::length_error&) {
          kept.add(pool);
        }
      },
      [&] {
        moved.cancel();
        doomed.cancel();
      });
  CHECK(kept.count_results() == 2 && moved.count_results() == 0);
  check_is_empty(pool);
}

}  // namespace
}  // namespace scenarios
