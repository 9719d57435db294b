// Firing, moving and cancelling timers.

#include <crewpool/future/promise.hpp>
#include <crewpool/schedule/delay_queue.hpp>
#include <crewpool/schedule/scheduler.hpp>
#include <crewpool/schedule/timeout.hpp>
#include <crewpool/task/context.hpp>

#include "scenarios/support.hpp"

namespace scenarios {
namespace {

// The longest is far enough off for the timekeeper to wake a worker ahead of it.
std::chrono::microseconds short_delay() { return std::array{0us, 30us, 600us}[model::choose(3)]; }

SCENARIO(a_near_timer_fires_behind_a_far_one_and_not_early) {
  ThreadPool pool(1);
  Scheduler scheduler(pool);
  scheduler.schedule(1h, [] { model::fail("a far timer fired"); });
  for (int i = 0; i < 2; ++i) {
    dawdle();
    const SteadyTime due = scheduler.now() + short_delay();
    CHECK(scheduler.schedule_at(due, [&] { return scheduler.now(); }).get() >= due);
  }
}

SCENARIO(a_wall_clock_timer_fires_behind_a_far_one) {
  ThreadPool pool(1);
  Scheduler scheduler(pool);
  scheduler.schedule_at(scheduler.wall_now() + 1h, capture);
  dawdle();
  CHECK(*scheduler.schedule_at(scheduler.wall_now() + short_delay(), capture).get() == 1);
}

SCENARIO(a_worker_woken_for_a_timer_loses_no_task) {
  Count met;
  const auto meet = [&] {
    met.add();
    met.await(2);
  };
  ThreadPool pool({.core_threads = 2, .prestart = true});
  Scheduler scheduler(pool);
  const SteadyTime due = scheduler.now() + 2ms;
  ScheduledFuture<void> timer = scheduler.schedule_at(due, meet);
  std::this_thread::sleep_until(due - 100us);
  dawdle(200us);
  if (model::choose(2) == 0 && timer.cancel() && met.read() == 0) pool.execute(meet);
  pool.execute(meet);
  met.await(2);
}

SCENARIO(a_timeout_that_is_cancelled_as_its_input_settles_leaves_no_timer) {
  ThreadPool pool(1);
  Scheduler scheduler(pool);
  Promise<Capture> promise;
  Future<Capture> limited = promise.get_future().with_timeout(scheduler, 1h);
  at_once([&] { limited.cancel(); }, [&] { promise.set_value(capture()); });
  CHECK(scheduler.stats().pending == 0);
}

SCENARIO(a_timer_runs_or_is_cancelled) {
  int runs = 0;
  ThreadPool pool(1);
  Scheduler scheduler(pool);
  ScheduledFuture<int> timer =
      scheduler.schedule(short_delay(), [&runs, one = capture()] { return runs += *one; });
  dawdle(1ms);
  const bool cancelled = timer.cancel_and_wait();
  CHECK(cancelled ? runs <= 1 : timer.get() == 1);
  runs = -1;
  scheduler.shutdown();
  CHECK(scheduler.await_termination(Duration::never()) && runs == -1);
}

SCENARIO(a_moved_timer_runs_once) {
  int runs = 0;
  ThreadPool pool(1 + model::choose(2));
  Scheduler scheduler(pool);
  ScheduledFuture<int> timer = scheduler.schedule(short_delay(), [&] { return ++runs; });
  dawdle(1ms);
  if (timer.reschedule(1h)) CHECK(runs == 0 && timer.run_now());
  CHECK(timer.get() == 1 && timer.counts().runs == 1);
}

SCENARIO(the_runs_of_a_series_never_overlap) {
  int runs = 0;
  Count ran;
  ThreadPool pool(2);
  Scheduler scheduler(pool);
  ScheduledFuture<void> series = scheduler.schedule_at_fixed_rate(0us, 200us, [&] {
    ++runs;
    ran.add();
  });
  series.run_now();
  ran.await(2);
  CHECK(series.cancel_and_wait());
  CHECK(runs >= 2);
}

SCENARIO(due_timers_wait_for_room) {
  Count ran;
  ThreadPool pool({.core_threads = 1, .queue_capacity = model::choose(2)});
  Scheduler scheduler(pool);
  for (int i = 0; i < 3; ++i) scheduler.execute([&] { ran.add(); });
  scheduler.submit(capture).cancel();
  ran.await(3);
}

SCENARIO(a_waiting_worker_runs_its_timer) {
  ThreadPool pool({.core_threads = 1 + model::choose(2), .queue_capacity = model::choose(2)});
  Scheduler scheduler(pool);
  CHECK(*pool.submit([&] { return scheduler.schedule(short_delay(), capture).get(); }).get() == 1);
}

SCENARIO(a_waiting_worker_shares_a_series_with_another) {
  int runs = 0;
  ThreadPool pool({.core_threads = 2, .on_error = [](const std::exception_ptr&) {}});
  Scheduler scheduler(pool);
  const auto stop_at_the_fourth = [&] {
    if (++runs == 4) throw Cancelled("enough");
  };
  pool.submit([&] {
        scheduler.schedule_with_fixed_delay(0us, 1us, stop_at_the_fourth, {.stop_on_error = true})
            .wait();
      })
      .get();
  CHECK(runs == 4);
}

SCENARIO(an_entry_left_in_the_pool_starts_a_later_run_with_its_new_plans, .effort = 0.25) {
  Gate gate;
  Count ran;
  // With metrics, a run reads its due time before it claims the job.
  ThreadPool pool({.core_threads = 2, .prestart = true, .metrics = true});
  Scheduler scheduler(pool);
  pool.execute([&] { gate.pass(); });
  gate.entered.await();
  ScheduledFuture<void> series = scheduler.schedule_at_fixed_rate(1ms, 1h, [&] { ran.add(); });
  pool.execute([&] { series.wait(); });  // it runs the job out of turn, and the entry stays
  ran.await();
  gate.opened.add();
  series.run_now();
  ran.await(2);
  series.cancel();
  pool.wait_idle();
}

SCENARIO(hooks_see_the_context_of_a_timer_that_may_be_cancelled) {
  ContextLocal<int> local;
  ThreadPool pool({.core_threads = 1, .before_task = [&] { CHECK(*local.get() == 1); }});
  Scheduler scheduler(pool);
  const auto scope = local.set(1);
  ScheduledFuture<Capture> timer = scheduler.schedule(short_delay(), capture);
  dawdle(1ms);
  timer.cancel();
}

// Delays this long wait unsorted, away from the timetable's lock.
SCENARIO(long_timeouts_fire_on_time_unless_moved_or_cancelled) {
  ThreadPool pool(1);
  Scheduler scheduler(pool);
  const auto pass = [](std::chrono::nanoseconds time) { model::pass_time(time.count()); };
  const ScheduledFuture<Capture> far = scheduler.schedule(40ms, capture);
  const auto set_a_timeout = [&] {
    ScheduledFuture<Capture> timer = scheduler.schedule(40ms, capture);
    pass(model::choose(3) * 20ms);
    dawdle();
    if (model::choose(2) == 0) timer.reschedule(model::choose(2) == 0 ? 12ms : 40ms);
    if (model::choose(3) == 0 && timer.cancel()) return;
    pass(std::max(timer.remaining(), 0ns));
    CHECK(*timer.get() == 1);
  };
  at_once(set_a_timeout, set_a_timeout);
}

SCENARIO(a_timeout_that_another_thread_has_abandoned_is_freed_by_later_ones) {
  ThreadPool pool(1);
  Scheduler scheduler(pool);
  const ScheduledFuture<Capture> far = scheduler.schedule(1h, capture);
  const auto set_and_beat_timeouts = [&] {
    for (int i = 0; i < 4; ++i) {
      Promise<void> promise;
      const Future<void> future = promise.get_future().with_timeout(scheduler, 1h);
      promise.set_value();
    }
  };
  Promise<Capture> early;
  Future<Capture> guarded = early.get_future().with_timeout(scheduler, 1h);
  {
    const Thread settles([&] {
      early.set_value(capture());
      CHECK(*Future<Capture>(std::move(guarded)).get() == 1);
    });
    dawdle();
    set_and_beat_timeouts();
  }
  CHECK(scheduler.stats().pending == 1);
}

SCENARIO(a_long_timeout_that_races_shutdown_is_refused_or_cancelled) {
  ThreadPool pool(1);
  Scheduler scheduler(pool);
  ScheduledFuture<Capture> first = scheduler.schedule(1h, capture);
  const Thread ends([&] { scheduler.shutdown(); });
  first.reschedule(2h);
  try {
    scheduler.schedule(2h, capture).wait();
  } catch (const Rejected&) {
    CHECK(scheduler.state() != RunState::running);
  }
  first.wait();
}

SCENARIO(a_timer_that_races_shutdown_now_runs_or_is_handed_back) {
  ThreadPool pool(1);
  Scheduler scheduler(pool);
  ScheduledFuture<Capture> timer = scheduler.schedule(short_delay(), capture);
  dawdle(1ms);
  for (Task& task : scheduler.shutdown_now()) task();
  CHECK(*timer.get() == 1);
}

SCENARIO(a_handle_outlives_its_scheduler) {
  auto scheduler = std::make_unique<Scheduler>();
  const auto use_and_drop = [](ScheduledFuture<Capture> timer) {
    dawdle();
    timer.run_now();
    timer.cancel();
  };
  ScheduledFuture<Capture> first = scheduler->schedule(1h, capture);
  ScheduledFuture<Capture> second = scheduler->schedule(1h, capture);
  const Thread one([&] { use_and_drop(std::move(first)); });
  const Thread other([&] { use_and_drop(std::move(second)); });
  scheduler.reset();
}

SCENARIO(advancing_a_manual_clock_shows_what_the_jobs_did) {
  int runs = 0;
  ManualClock clock;
  ThreadPool pool(1);
  Scheduler scheduler(pool, {.clock = &clock});
  scheduler.schedule_at_fixed_rate(1s, 1s, [&] { ++runs; });
  scheduler.schedule(1500ms, [&] { ++runs; });
  clock.advance(1500ms);
  CHECK(runs == 2);
}

SCENARIO(a_delayed_item_goes_to_one_taker_after_its_readers) {
  DelayQueue<std::shared_ptr<int>> queue;
  const auto take = [&] { CHECK(**queue.take() == 1); };
  const Thread first(take);
  const Thread second(take);
  for (int i = 0; i < 2; ++i) {
    queue.push(capture(), short_delay());
    if (const auto copy = queue.peek()) CHECK(**copy == 1);
  }
}

}  // namespace
}  // namespace scenarios
