// Pools and schedulers that end while steps are on their way to them.

#include "platform/spare_threads.hpp"
#include "scenarios/outcomes.hpp"

namespace scenarios {
namespace {

// A closing pool looks each millisecond, so this may be at any point when it does.
Capture slow_capture() {
  dawdle(1100us);
  return capture();
}

struct TwoPools {
  void end_in_any_order() {
    const bool in_order = model::choose(2) == 0;
    end_gracefully(in_order ? first : second);
    end_gracefully(in_order ? second : first);
  }

  std::unique_ptr<ThreadPool> first = std::make_unique<ThreadPool>(expecting_no_error(1));
  std::unique_ptr<ThreadPool> second = std::make_unique<ThreadPool>(expecting_no_error(1));
};

SCENARIO(a_chain_across_two_pools_is_finished_in_any_order_of_ending, .effort = 0.5) {
  TwoPools pools;
  Future<Capture> chain = pools.first->submit(slow_capture)
                              .then(*pools.second, pass_on)
                              .then(*pools.first, pass_on)
                              .then(*pools.second, pass_on);
  pools.end_in_any_order();
  CHECK(chain.done() && end_of(chain) == Ended::with_value);
}

// What a task of `pool` takes to its end, by way of each kind of future.
Future<Capture> fed_by(ThreadPool& pool) {
  switch (model::choose(6)) {
    case 0:
      return pool.submit([&]() -> Future<Capture> { co_return co_await pool.submit(capture); });
    case 1:
      return [](ThreadPool& on) -> Future<Capture> {
        co_await resume_on(on);
        co_await on.submit(capture);
        co_return capture();
      }(pool);
    case 2:
      return pool.submit([&] { return pool.submit(capture).then(pool, pass_on); });
    case 3:
      return shield(pool.submit(capture));
    case 4:
      return when_all(pool.submit(capture), pool.submit(capture)).then(pool, [](auto both) {
        return std::move(std::get<0>(both));
      });
    default:
      return SerialExecutor(pool).submit([&] { return pool.submit(capture); });
  }
}

SCENARIO(a_closing_pool_waits_for_whatever_another_is_working_on) {
  TwoPools pools;
  pools.second->prestart();
  Future<Capture> step = fed_by(*pools.first).then(*pools.second, pass_on);
  end_gracefully(pools.second);
  CHECK(step.done() && end_of(step) == Ended::with_value);
}

// The coroutine may move on to its next co_await while the closing pool is looking at its last.
SCENARIO(a_closing_pool_waits_for_a_coroutine_between_two_awaits, .effort = 2) {
  TwoPools pools;
  const auto hops = [](ThreadPool& on) -> Future<Capture> {
    for (int i = 0; i < 4; ++i) {
      co_await resume_on(on);
      co_await on.submit(capture);
    }
    co_return capture();
  };
  Future<Capture> step = hops(*pools.first).then(*pools.second, pass_on);
  end_gracefully(pools.second);
  CHECK(step.done() && end_of(step) == Ended::with_value);
}

// The task may take its place while the closing pool is asking who holds that.
SCENARIO(a_closing_pool_waits_for_a_serial_task_that_is_just_starting, .effort = 2) {
  TwoPools pools;
  pools.second->prestart();
  Future<Capture> step = SerialExecutor(*pools.first)
                             .submit([&] { return pools.first->submit(capture); })
                             .then(*pools.second, pass_on);
  end_gracefully(pools.second);
  CHECK(step.done() && end_of(step) == Ended::with_value);
}

SCENARIO(a_closing_pool_waits_for_the_coroutine_of_its_task, .effort = 0.5) {
  TwoPools pools;
  Future<Capture> trip =
      pools.first->submit([&home = *pools.first, &away = *pools.second]() -> Future<Capture> {
        co_await away.submit(capture);
        co_await resume_on(away);
        Capture one = slow_capture();
        co_await resume_on(home);
        co_return one;
      });
  end_gracefully(pools.first);
  CHECK(trip.done() && end_of(trip) == Ended::with_value);
}

SCENARIO(a_worker_that_closes_a_pool_runs_what_that_waits_for, .effort = 0.25) {
  TwoPools pools;
  const auto closes = [&] {
    Future<Capture> step = pools.first->submit(capture).then(*pools.second, pass_on);
    end_gracefully(pools.second);
    return step.get();
  };
  CHECK(*pools.first->submit(closes).get() == 1);
}

SCENARIO(a_step_that_comes_too_late_is_reported, .effort = 0.25) {
  Count fates;
  Promise<void> promise;
  auto pool = std::make_unique<ThreadPool>(counting_errors(1, fates));
  promise.get_future().then(*pool, [&] { fates.add(); });
  at_once([&] { end_gracefully(pool); },
          [&] {
            dawdle(100us);
            promise.set_value();
          });
  CHECK(fates.read() == 1);
}

SCENARIO(a_coroutine_that_ignores_the_end_of_its_pool_is_destroyed, .effort = 0.25) {
  int destroyed = 0;
  Promise<void> promise;
  ThreadPool pool(expecting_no_error(1));
  Future<Capture> stubborn =
      pool.submit([&, input = promise.get_future()]() mutable -> Future<Capture> {
        const auto local = counting_destruction(destroyed);
        try {
          co_await input;
          co_return capture();
        } catch (const Cancelled&) {
          // It tries again.
        }
        co_await resume_on(pool);
        model::fail("a coroutine went on in a pool that had ended");
      });
  at_once([&] { pool.close(); },
          [&] {
            dawdle();
            promise.set_value();
          });
  const Ended ended = end_of(stubborn);
  CHECK((ended == Ended::with_value || ended == Ended::cancelled) && destroyed == 1);
}

SCENARIO(a_spare_thread_that_blocks_holds_up_no_other_work, .effort = 0.5) {
  const auto met = std::make_shared<Count>();
  const auto post = [&] {
    dawdle();
    detail::run_on_spare_thread([met, one = capture()] {
      CHECK(*one == 1);
      met->add();
      met->await(3);
    });
  };
  at_once(post, post);
  post();
  met->await(3);
}

SCENARIO(work_for_a_spare_thread_runs_even_if_none_can_start, .effort = 0.5) {
  const auto ran = std::make_shared<Count>();
  Count may_post;
  const auto post = [&] {
    may_post.await();
    detail::run_on_spare_thread([ran, one = capture()] { ran->add(); });
  };
  {
    const Thread other(post);
    model::let_starts_fail();
    may_post.add();
    post();
    post();
  }
  ran->await(3);
}

SCENARIO(pools_that_end_together_take_each_others_work, .effort = 0.25) {
  int runs = 0;
  ThreadPool web(expecting_no_error(1));
  ThreadPool db(expecting_no_error(1));
  web.execute([&] {
    dawdle(1100us);
    db.execute([&] { web.execute([&] { ++runs; }); });
  });
  CHECK(shutdown_within(1h, db, web) && runs == 1);
}

SCENARIO(a_joint_shutdown_lets_a_short_sleep_end, .effort = 0.25) {
  ThreadPool pool(expecting_no_error(1));
  Scheduler scheduler(pool);
  Future<Capture> sleeper = pool.submit([&]() -> Future<Capture> {
    co_await sleep_for(scheduler, 50us);
    co_return co_await scheduler.schedule(10us, capture);
  });
  dawdle(100us);
  CHECK(shutdown_within(1h, scheduler, pool) && sleeper.done());
  // A job that was scheduled before the shutdown, and was not yet due, is cancelled.
  const Ended ended = end_of(sleeper);
  CHECK(ended == Ended::with_value || ended == Ended::cancelled);
}

SCENARIO(a_joint_shutdown_stops_what_outlasts_its_budget, .effort = 0.25) {
  int destroyed = 0;
  ThreadPool first(expecting_no_error(1));
  ThreadPool second(expecting_no_error(1));
  Future<void> stuck = first.submit([&, held = counting_destruction(destroyed)]() -> Future<void> {
    co_await second.submit(await_stop);
  });
  // The checker may hold a thread up for longer than any budget.
  if (shutdown_within(100us * model::choose(20), first, second)) {
    CHECK(stuck.done() && destroyed == 1);
  }
  stuck.wait();
  stuck.cancel_and_wait();
  CHECK(second.await_termination(Duration::never()) && destroyed == 1);
  try {
    stuck.get();
  } catch (const Cancelled&) {
  } catch (const Rejected&) {
    // Its body asked for the second pool as the budget ran out.
  }
}

}  // namespace
}  // namespace scenarios
