// Work that an error, a timeout or a shutdown ends while other threads are at it.

#include <crewpool/future/continuation.hpp>
#include <crewpool/future/coroutine.hpp>
#include <crewpool/future/promise.hpp>
#include <crewpool/future/task_group.hpp>
#include <crewpool/observe/probe.hpp>
#include <crewpool/pool/parallel_for.hpp>
#include <crewpool/schedule/delay_queue.hpp>
#include <crewpool/schedule/scheduler.hpp>
#include <crewpool/schedule/timeout.hpp>

#include <array>
#include <stdexcept>

#include "scenarios/batch.hpp"
#include "scenarios/outcomes.hpp"

namespace scenarios {
namespace {

SCENARIO(an_error_reaches_on_error_once_unless_a_reader_has_seen_it) {
  Count reported;
  Count seen;
  {
    ThreadPool pool(counting_errors(1, reported));
    SharedFuture<void> future = pool.submit([] { throw std::runtime_error("failed"); }).share();
    const auto read_or_drop = [&](SharedFuture<void>&& given) {
      const SharedFuture<void> own = std::move(given);
      try {
        if (model::choose(2) == 0) own.get();
      } catch (const std::runtime_error&) {
        seen.add();
      }
    };
    const Thread other([&, copy = future]() mutable { read_or_drop(std::move(copy)); });
    read_or_drop(std::move(future));
  }
  CHECK(reported.read() == (seen.read() == 0 ? 1 : 0));
}

SCENARIO(a_parallel_loop_covers_each_index_once_or_loses_no_error) {
  std::array<int, 4> visits{};
  Count thrown;
  Count reported;
  const bool fails = model::choose(2) == 0;
  ThreadPool pool(counting_errors(3, reported));
  try {
    parallel_for(pool, visits, [&](int& count) {
      ++count;
      dawdle(50us);
      if (!fails) return;
      thrown.add();
      throw std::runtime_error("failed");
    });
    CHECK(!fails && std::ranges::count(visits, 1) == 4);
  } catch (const std::runtime_error&) {
    CHECK(std::ranges::count(visits, 1) == thrown.read() && reported.read() + 1 == thrown.read());
  }
}

SCENARIO(a_member_that_fails_stops_its_group_while_others_join_it) {
  int data = 0;
  ThreadPool pool(2);
  TaskGroup group(pool);
  group.spawn([] { throw std::runtime_error("failed"); });
  group.spawn([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) std::this_thread::yield();
    ++data;
  });
  try {
    group.wait();
    model::fail("the error was lost");
  } catch (const std::runtime_error&) {
    data = 0;
  }
}

SCENARIO(a_task_near_its_queue_deadline_runs_expires_or_is_cancelled, .effort = 0.5) {
  ThreadPool pool(1);
  pool.execute([] { dawdle(50us); });
  Future<Capture> future = pool.submit(capture, {.queue_deadline = 20us});
  dawdle(50us);
  if (future.cancel()) return;
  try {
    CHECK(*future.get() == 1 && pool.stats().expired == 0);
  } catch (const Expired&) {
    CHECK(pool.stats().expired == 1);
  }
}

SCENARIO(a_continuation_whose_pool_is_being_destroyed_runs_or_is_refused) {
  auto pool = std::make_unique<ThreadPool>(1);
  Promise<Capture> promise;
  Future<int> next = promise.get_future().then(*pool, [](const Capture& one) { return *one; });
  at_once([&] { promise.set_value(capture()); },
          [&] {
            dawdle(50us);
            pool.reset();
          });
  try {
    CHECK(next.get() == 1);
  } catch (const Rejected&) {
    // Its other fate.
  }
}

SCENARIO(a_probe_reads_whole_names_until_its_pool_is_gone, .effort = 0.25) {
  auto pool = std::make_unique<ThreadPool>(PoolOptions{.core_threads = 1, .metrics = true});
  for (const char* name : {"first", "other"}) pool->execute([] { dawdle(50us); }, {.name = name});
  const Probe probe(*pool);
  at_once([&] { pool.reset(); },
          [&] {
            dawdle(50us);
            const PoolSnapshot seen = probe.snapshot().value_or(PoolSnapshot());
            for (const auto& [number, task] : seen.workers) {
              CHECK(!task || task->name == "first" || task->name == "other");
            }
          });
}

SCENARIO(a_series_that_is_moved_and_stopped_in_mid_run_ends, .effort = 0.5) {
  int runs = 0;
  ThreadPool pool(1);
  Scheduler scheduler(pool);
  ScheduledFuture<void> series = scheduler.schedule_with_fixed_delay(0us, 1h, [&] {
    ++runs;
    dawdle(50us);
  });
  at_once([&] { series.reschedule(5us); },
          [&] {
            dawdle();
            for (Task& task : scheduler.shutdown_now()) task();
          });
  series.wait();
  CHECK(scheduler.await_termination(Duration::never()));
  CHECK(runs > 0 && std::cmp_equal(runs, series.counts().runs));
}

SCENARIO(a_result_a_timeout_and_a_canceller_settle_a_future_once, .effort = 0.5) {
  Count reported;  // a timeout that loses to the canceller is an unread error
  ThreadPool pool(counting_errors(1, reported));
  Scheduler scheduler(pool);
  Promise<Capture> promise;
  Future<Capture> input = promise.get_future();
  const Thread sets([&] {
    dawdle();
    promise.set_value(capture());
  });
  Future<Capture> limited = std::move(input).with_timeout(scheduler, 30us);
  dawdle();
  if (model::choose(3) == 0 && limited.cancel()) return;
  try {
    CHECK(*limited.get() == 1);
  } catch (const TimedOut&) {
    CHECK(!promise.set_value(capture()));
  }
  CHECK(reported.read() == 0);
}

SCENARIO(a_timer_whose_pool_shuts_down_runs_or_says_why_not, .effort = 0.5) {
  ThreadPool pool({.core_threads = 1, .queue_capacity = model::choose(2)});
  Scheduler scheduler(pool);
  Batch timers(scheduler, 3);
  dawdle(50us);
  if (model::choose(2) == 0) {
    pool.shutdown();
  } else {
    pool.shutdown_now();
  }
  const std::uint64_t results = timers.count_results();
  scheduler.shutdown();
  CHECK(scheduler.await_termination(Duration::never()) && scheduler.stats().runs == results);
}

SCENARIO(a_job_may_destroy_its_scheduler_before_submit_returns, .effort = 0.5) {
  ThreadPool pool(1 + model::choose(2));
  auto* scheduler = new Scheduler(pool);
  Batch others(*scheduler, 2);
  scheduler->submit([scheduler] { delete scheduler; }).get();
  CHECK(others.count_results() == 2);
}

Future<int> nap_and_answer(ThreadPool& pool, Scheduler& scheduler) {
  const Capture local = capture();
  co_await sleep_for(scheduler, 5us);
  co_await resume_on(pool);
  co_return *local;
}

SCENARIO(a_sleeping_coroutine_ends_once_if_it_is_cancelled_or_its_scheduler_stops, .effort = 0.5) {
  ThreadPool pool(1);
  Scheduler scheduler(pool);
  const Thread stops([&] {
    dawdle();
    scheduler.shutdown_now();
  });
  Future<int> coroutine = nap_and_answer(pool, scheduler);
  dawdle(50us);
  if (model::choose(2) == 0 && coroutine.cancel_and_wait()) return;
  coroutine.wait();
  CHECK(coroutine.cancelled() || coroutine.get() == 1);
}

SCENARIO(a_delayed_item_is_taken_or_removed_and_closing_wakes_every_taker) {
  DelayQueue<Capture> queue;
  Count gone;
  const auto take_all = [&] {
    while (const auto item = queue.take()) {
      CHECK(**item == 1);
      gone.add();
    }
  };
  {
    const Thread first(take_all);
    const Thread second(take_all);
    const auto ticket = queue.push(capture(), 30us);
    queue.push(capture(), 100us);
    dawdle(100us);
    if (queue.remove(ticket)) gone.add();
    gone.await(2);
    queue.close();
  }
  CHECK(gone.read() == 2);
}

}  // namespace
}  // namespace scenarios
