// Workers that wait: for a task of their own pool, and for room in another's queue.

#include "scenarios/outcomes.hpp"

namespace scenarios {
namespace {

SCENARIO(a_child_that_was_left_to_a_free_worker_runs_though_that_takes_another_task) {
  Gate other;
  ThreadPool pool(expecting_no_error(2));
  pool.prestart();
  dawdle();
  Future<Capture> parent = pool.submit([&] { return pool.submit(capture).get(); });
  pool.execute([&] { other.pass(); });
  CHECK(end_of(parent) == Ended::with_value);
  other.opened.add();
}

SCENARIO(two_workers_that_wait_leave_no_child_to_each_other, .effort = 0.5) {
  ThreadPool pool(expecting_no_error(2));
  const auto parent = [&] { return pool.submit(capture).get(); };
  Future<Capture> first = pool.submit(parent);
  Future<Capture> second = pool.submit(parent);
  CHECK(end_of(first) == Ended::with_value && end_of(second) == Ended::with_value);
}

SCENARIO(a_child_runs_though_the_free_worker_retires, .effort = 0.5) {
  ThreadPool pool(expecting_no_error(2));
  pool.prestart();
  Future<Capture> parent = pool.submit([&] { return pool.submit(capture).get(); });
  pool.resize({.core_threads = 1, .max_threads = 1});
  CHECK(end_of(parent) == Ended::with_value);
}

SCENARIO(two_full_pools_that_submit_to_each_other_go_on, .effort = 0.5) {
  Count arrived;
  Count ran;
  const std::size_t capacity = model::choose(2);
  ThreadPool left({.core_threads = 1, .queue_capacity = capacity});
  ThreadPool right({.core_threads = 1, .queue_capacity = capacity});
  const auto flood = [&](ThreadPool& other) {
    return [&] {
      arrived.add();
      arrived.await(2);
      for (int i = 0; i < 2; ++i) other.execute([&] { ran.add(); });
    };
  };
  left.execute(flood(right));
  right.execute(flood(left));
  ran.await(4);
}

SCENARIO(a_worker_starts_no_input_of_a_race_that_another_has_won, .effort = 0.5) {
  Gate fast;
  Count waiter_ran_it;
  ThreadPool pool(expecting_no_error(2));
  Future<void> first = pool.submit([&] { fast.pass(); });
  fast.entered.await();
  Future<void> parent = pool.submit([&] {
    const auto slow = [&, waiter = pool.worker_index()] {
      if (pool.worker_index() == waiter) waiter_ran_it.add();
    };
    auto race = when_any(std::move(first), pool.submit(slow));
    race.wait();
  });
  dawdle();
  fast.opened.add();
  parent.get();
  CHECK(waiter_ran_it.read() == 0);
}

// The other worker takes the input that the waiter would try last.
SCENARIO(a_worker_starts_no_input_of_a_race_beside_one_that_was_just_taken) {
  Count waiter_ran_it;
  ThreadPool pool(expecting_no_error(2));
  pool.prestart();
  pool.submit([&] {
        const auto waiter = pool.worker_index();
        Count is_running;
        Future<void> first = pool.submit([&] { is_running.add(), dawdle(200us); });
        Future<void> second = pool.submit([&] {
          if (pool.worker_index() == waiter && is_running.read() > 0) waiter_ran_it.add();
        });
        auto race = when_any(std::move(second), std::move(first));
        race.wait();
        race.cancel_and_wait();
      })
      .get();
  CHECK(waiter_ran_it.read() == 0);
}

}  // namespace
}  // namespace scenarios
