// Work that an error, a timeout or a shutdown ends while other threads are at it.

#include <crewpool/compose/coroutine_promise.hpp>
#include <crewpool/compose/parallel_for.hpp>
#include <crewpool/compose/promise.hpp>
#include <crewpool/compose/timeout.hpp>
#include <crewpool/schedule/delay_queue.hpp>
#include <crewpool/schedule/scheduler.hpp>

#include <array>
#include <stdexcept>

#include "scenarios/batch.hpp"

namespace scenarios {
namespace {

PoolOptions counting_errors(std::size_t threads, Count& errors) {
  return {.core_threads = threads,
          .on_error = [&errors](const std::exception_ptr&) { errors.add(); }};
}

SCENARIO(an_error_reaches_on_error_once_unless_a_reader_has_seen_it) {
  Count reported;
  Count seen;
  {
    ThreadPool pool(counting_errors(1, reported));
    SharedFuture<void> future = pool.submit([] { throw std::runtime_error("failed"); }).share();
    const auto read_or_drop = [&](const SharedFuture<void> own) {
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
