// Settling, cancelling, waiting for and chaining futures.

#include <crewpool/flow/serial_executor.hpp>
#include <crewpool/future/completion_queue.hpp>
#include <crewpool/future/continuation.hpp>
#include <crewpool/future/coroutine.hpp>
#include <crewpool/future/promise.hpp>
#include <crewpool/future/task_group.hpp>
#include <crewpool/future/when_all.hpp>
#include <crewpool/future/when_any.hpp>

#include "scenarios/outcomes.hpp"

namespace scenarios {
namespace {

// Half of them wrap each job in an envelope.
PoolOptions maybe_decorating(std::size_t threads) {
  PoolOptions options{.core_threads = threads};
  if (model::choose(2) == 0) return options;
  options.decorator = [](Task task) -> Task {
    return [task = std::move(task), one = capture()]() mutable {
      CHECK(*one == 1);
      task();
    };
  };
  return options;
}

void cancel_soon(Future<Capture>& future) {
  dawdle();
  if (future.cancel()) {
    CHECK(future.cancelled());
  } else {
    CHECK(*future.get() == 1);
  }
}

SCENARIO(a_result_reaches_its_reader) {
  ThreadPool pool(1);
  for (int i = 0; i < 3; ++i) CHECK(*pool.submit(capture).get() == 1);
}

SCENARIO(the_last_owner_frees_a_result) {
  ThreadPool pool(1);
  for (int i = 0; i < 3; ++i) {
    const Future<Capture> dropped = pool.submit(capture);
    dawdle();
  }
}

SCENARIO(every_reader_of_a_shared_future_wakes) {
  Promise<Capture> promise;
  const SharedFuture<Capture> shared = promise.get_future().share();
  const auto read = [shared] { CHECK(*shared.get() == 1); };
  const Thread first(read);
  const Thread second(read);
  dawdle();
  promise.set_value(capture());
}

SCENARIO(a_cancel_that_comes_too_late_sees_what_came_before) {
  int data = 0;
  Promise<void> promise;
  Future<void> future = promise.get_future();
  at_once([&] { CHECK(future.cancel() || data == 1); },
          [&] {
            data = 1;
            promise.set_value();
          });
}

SCENARIO(one_of_two_setters_and_a_canceller_wins) {
  Promise<Capture> promise;
  Future<Capture> future = promise.get_future();
  Count winners;
  const auto set = [&] {
    if (promise.set_value(capture())) winners.add();
  };
  {
    const Thread first(set);
    const Thread second(set);
    cancel_soon(future);
  }
  CHECK(winners.read() + future.cancelled() == 1);
}

SCENARIO(a_cancelled_task_leaves_the_pool_in_order) {
  ThreadPool pool(maybe_decorating(1 + model::choose(2)));
  for (int i = 0; i < 4; ++i) {
    auto future = pool.submit([one = capture()]() mutable { return std::move(one); });
    cancel_soon(future);
  }
  pool.wait_idle();
  const PoolStats stats = pool.stats();
  CHECK(stats.queued == 0 && stats.active == 0 && stats.completed + stats.cancelled == 4);
}

SCENARIO(cancelling_makes_room_in_a_full_queue) {
  Gate gate;
  ThreadPool pool({.core_threads = 1, .queue_capacity = 2});
  pool.execute([&] { gate.pass(); });
  Future<Capture> kept = pool.submit(capture);
  Future<Capture> cancelled = pool.submit(capture);
  at_once([&] { pool.execute([] {}); }, [&] { CHECK(cancelled.cancel()); });
  gate.opened.add();
  CHECK(*kept.get() == 1);
}

SCENARIO(a_wait_outlasts_the_captures_that_a_canceller_destroys) {
  int destroyed = 0;
  ThreadPool pool(1);
  pool.pause();
  Future<void> future = pool.submit([held = counting_destruction(destroyed)] {});
  const Thread cancels([&] { future.cancel(); });
  model::choose(2) == 0 ? pool.wait_idle() : void(future.cancel_and_wait());
  CHECK(destroyed == 1);
}

SCENARIO(a_cancel_may_race_shutdown_now) {
  ThreadPool pool(maybe_decorating(1));
  pool.execute([] { dawdle(); });
  Future<Capture> future = pool.submit(capture);
  at_once([&] { future.cancel(); },
          [&] {
            for (Task& task : pool.shutdown_now()) task();
          });
  future.wait();
}

SCENARIO(a_cancel_may_race_the_move_of_its_task_to_another_pool) {
  ThreadPool first(maybe_decorating(1));
  ThreadPool second(maybe_decorating(1));
  first.pause();
  Future<Capture> future = first.submit(capture);
  at_once([&] { cancel_soon(future); },
          [&] {
            for (Task& task : first.shutdown_now()) second.execute(std::move(task));
          });
}

SCENARIO(a_waiting_worker_runs_a_task_that_moves_to_its_pool) {
  ThreadPool first(maybe_decorating(1));
  ThreadPool second(maybe_decorating(1));
  first.pause();
  Future<Capture> result =
      second.submit([moved = first.submit(capture)]() mutable { return moved.get(); });
  dawdle();
  for (Task& task : first.shutdown_now()) second.execute(std::move(task));
  CHECK(*result.get() == 1);
}

SCENARIO(a_decorator_may_have_another_thread_drop_its_task) {
  ThreadPool other(1);
  const auto give_away = [&](Task task) -> Task {
    other.execute([dropped = std::move(task)] {});
    return [one = capture()] { CHECK(*one == 1); };
  };
  ThreadPool pool({.core_threads = 1, .decorator = give_away});
  pool.submit(capture).wait();
}

SCENARIO(cancel_and_wait_outlasts_the_body) {
  int data = 0;
  ThreadPool pool(maybe_decorating(1));
  Future<void> future = pool.submit([&] {
    dawdle();
    ++data;
  });
  dawdle();
  if (model::choose(2) == 0) {
    future.cancel_and_wait();
  } else {
    future.cancel();
    detail::wait(detail::FutureAccess::state(future), detail::Event::finished);
  }
  data = 0;
}

SCENARIO(a_canceller_frees_a_task_that_owned_its_future) {
  Count started;
  ThreadPool pool(1);
  auto owned = std::make_unique<Future<void>>();
  Future<void>& future = *owned;
  future = pool.submit([&, owned = std::move(owned)](const std::stop_token& stop) {
    started.add();
    while (!stop.stop_requested()) std::this_thread::yield();
  });
  started.await();
  CHECK(future.cancel());
}

SCENARIO(a_worker_runs_the_task_that_it_waits_for) {
  ThreadPool pool(maybe_decorating(1 + model::choose(2)));
  CHECK(*pool.submit([&] { return pool.submit(capture).get(); }).get() == 1);
}

SCENARIO(a_continuation_runs_whenever_its_input_settles) {
  ThreadPool pool(maybe_decorating(1));
  Promise<Capture> promise;
  Future<Capture> future = promise.get_future();
  at_once([&] { CHECK(*std::move(future).then(pool, pass_on).get() == 1); },
          [&] { promise.set_value(capture()); });
}

SCENARIO(a_chain_can_be_cancelled_at_any_step) {
  ThreadPool pool(maybe_decorating(1 + model::choose(2)));
  Future<Capture> chain = pool.submit(capture).then(pool, pass_on).then(pool, [&](const Capture&) {
    return pool.submit(capture);
  });
  cancel_soon(chain);
}

SCENARIO(cancel_and_wait_outlasts_the_work_that_a_step_began) {
  int data = 0;
  ThreadPool pool(2);
  Future<void> chain = ready_future().then(pool, [&] {
    return pool.submit([&] {
      dawdle();
      ++data;
    });
  });
  dawdle();
  chain.cancel_and_wait();
  data = 0;
}

SCENARIO(a_waiting_worker_runs_the_steps_of_a_chain) {
  ThreadPool pool(1);
  ThreadPool other(1);
  const auto waits = [&] {
    return other.submit(capture)
        .then(other, [&](const Capture&) { return pool.submit(capture); })
        .then(pool, pass_on)
        .get();
  };
  CHECK(*pool.submit(waits).get() == 1);
}

SCENARIO(workers_of_two_pools_wait_for_one_future, .effort = 8) {
  ThreadPool pool(1);
  ThreadPool bystander(1);
  ThreadPool source(1);
  Count waiting;
  const auto begin_in_pool = [&] {
    waiting.await(2);
    dawdle();
    return pool.submit(capture);
  };
  const SharedFuture<Capture> shared = ready_future().then(source, begin_in_pool).share();
  const auto waits = [&] {
    waiting.add();
    shared.wait();
  };
  const Future<void> helps = pool.submit(waits);
  bystander.submit(waits).get();
  helps.wait();
}

SCENARIO(a_worker_waits_for_several_futures_at_once) {
  ThreadPool pool(1);
  Promise<Capture> first;
  Promise<Capture> second;
  Future<int> sum = pool.submit([a = first.get_future(), b = second.get_future(), &pool]() mutable {
    const auto [x, y] = when_all(std::move(a).then(pool, pass_on), std::move(b)).get();
    return *x + *y;
  });
  const auto set_soon = [](Promise<Capture>& promise) {
    dawdle();
    promise.set_value(capture());
  };
  at_once([&] { set_soon(first); }, [&] { set_soon(second); });
  CHECK(sum.get() == 2);
}

SCENARIO(a_worker_that_waits_on_a_completion_queue_hears_of_each_future) {
  ThreadPool pool(1);
  Promise<Capture> never_set;
  CompletionQueue<Capture> queue;
  queue.add(never_set.get_future());
  Future<Capture> taken = pool.submit([&] { return queue.take()->get(); });
  dawdle();
  queue.add(ready_future(capture()));
  CHECK(*taken.get() == 1);
}

// The work that it awaits writes to its frame.
Future<void> await_work_on_a_local(ThreadPool& pool, bool nested) {
  co_await resume_on(pool);
  const Capture local = capture();
  Future<void> work = nested ? await_work_on_a_local(pool, false) : pool.submit([&] { ++*local; });
  co_await work;
}

SCENARIO(a_cancelled_coroutine_outlasts_what_it_awaits) {
  ThreadPool pool(maybe_decorating(1 + model::choose(2)));
  Future<void> coroutine = await_work_on_a_local(pool, model::choose(2) == 0);
  dawdle();
  coroutine.cancel_and_wait();
}

Future<void> hop_onto(ThreadPool& pool) { co_await resume_on(pool); }

SCENARIO(a_decorator_may_have_another_thread_drop_a_coroutines_hop) {
  ThreadPool other(1);
  const auto give_away = [&](Task task) -> Task {
    other.execute([dropped = std::move(task)] {});
    dawdle();
    return [] {};
  };
  ThreadPool pool({.core_threads = 1, .decorator = give_away});
  hop_onto(pool).wait();
}

Future<void> await_a_promise(Future<Capture> value) { CHECK(*co_await value == 1); }

SCENARIO(a_coroutine_is_resumed_once_by_its_input_or_its_canceller) {
  Promise<Capture> promise;
  Future<void> coroutine = await_a_promise(promise.get_future());
  at_once([&] { promise.set_value(capture()); }, [&] { coroutine.cancel_and_wait(); });
}

SCENARIO(when_any_takes_one_result_and_frees_the_other) {
  ThreadPool pool(2);
  CHECK(*when_any(pool.submit(capture), pool.submit(capture)).get().value == 1);
}

SCENARIO(a_group_outlasts_its_members) {
  ThreadPool pool(2);
  pool.submit([&] {
        int first = 0;
        int second = 0;
        {
          TaskGroup group(pool);
          group.spawn([&] { ++first; });
          group.spawn([&] { ++second; });
          if (model::choose(2) == 0) group.cancel();
        }
        CHECK(first + second <= 2);
      })
      .get();
}

SCENARIO(serial_tasks_see_each_other) {
  int count = 0;
  ThreadPool pool(2);
  SerialExecutor serial(pool);
  const auto add_two = [&] {
    serial.execute([&] { ++count; });
    serial.submit([&] { ++count; }).get();
  };
  at_once(add_two, add_two);
  CHECK(count == 4);
}

SCENARIO(a_step_on_a_users_executor_runs_once_or_is_cancelled) {
  struct Loop {
    ThreadPool pool{1};
    void execute(Task task) { pool.execute(std::move(task)); }
  };
  int runs = 0;
  bool was_cancelled = false;
  {
    Loop loop;
    Promise<Capture> promise;
    Future<int> step =
        promise.get_future().then(loop, [&](Capture value) { return runs += *value; });
    at_once([&] { promise.set_value(capture()); },
            [&] {
              dawdle(50us);
              Future<int> dropped = std::move(step);
              was_cancelled = model::choose(2) == 0 && dropped.cancel();
            });
  }
  CHECK(runs == 1 || (runs == 0 && was_cancelled));
}

}  // namespace
}  // namespace scenarios
