// Bodies that return a future: on a pool, in a loop of continuations, in a strand and in a series.

#include "scenarios/outcomes.hpp"

namespace scenarios {
namespace {

SCENARIO(an_async_body_keeps_its_captures_until_its_future_has_finished, .effort = 0.5) {
  int destroyed = 0;
  ThreadPool pool(expecting_no_error(one_or_two()));
  Future<Capture> future = pool.submit([&, held = counting_destruction(destroyed)] {
    return pool.submit([&] {
      dawdle(50us);
      CHECK(destroyed == 0);
      return capture();
    });
  });
  dawdle(200us);
  if (model::choose(3) == 0 || !future.cancel_and_wait()) CHECK(*future.get() == 1);
  CHECK(destroyed == 1);
}

// Each continuation returns the next, and so forwards.
Future<Capture> count_down(ThreadPool& pool, int& left) {
  return ready_future().then(
      pool, [&] { return --left > 0 ? count_down(pool, left) : ready_future(capture()); });
}

SCENARIO(a_loop_that_forwards_can_be_cancelled_at_any_step, .effort = 0.5) {
  int left = 4;
  ThreadPool pool(expecting_no_error(one_or_two()));
  Future<Capture> loop = count_down(pool, left);
  dawdle(200us);
  if (!loop.cancel_and_wait()) CHECK(*loop.get() == 1 && left == 0);
  left = 0;
}

SCENARIO(a_waiting_worker_follows_a_loop_that_forwards, .effort = 0.25) {
  int left = 4;
  ThreadPool pool(expecting_no_error(one_or_two()));
  CHECK(*pool.submit([&] { return count_down(pool, left).get(); }).get() == 1);
}

SCENARIO(a_loop_that_forwards_keeps_the_timeout_of_a_step, .effort = 0.25) {
  Promise<Capture> never_set;
  ThreadPool pool(expecting_no_error(one_or_two()));
  Scheduler scheduler(pool);
  const auto endless = [&] { return never_set.get_future(); };
  Future<Capture> outer = ready_future().then(
      pool, [&] { return ready_future().then(pool, endless).with_timeout(scheduler, 50us); });
  CHECK(end_of(outer) == Ended::timed_out);
  outer.cancel_and_wait();
}

// Tasks that hold a strand across a wait. The count is plain, so any overlap is a race.
struct Journal {
  explicit Journal(std::size_t threads) : pool(expecting_no_error(threads)) {}

  Future<void> hold_across(Future<Capture> input) {
    return serial.submit([this, input = std::move(input)]() mutable -> Future<void> {
      const int before = ++writes;
      const detail::OnExit even_if_cancelled{[&] { CHECK(writes++ == before); }};
      co_await input;
    });
  }
  Future<int> read() {
    return serial.submit([this] { return writes; });
  }

  int writes = 0;
  ThreadPool pool;
  SerialExecutor serial{pool};
};

SCENARIO(a_strand_parks_while_its_holder_waits_and_then_goes_on, .effort = 0.5) {
  Journal journal(one_or_two());
  Promise<Capture> promise;
  journal.hold_across(promise.get_future());
  const Thread sets([&] {
    dawdle(200us);
    promise.set_value(capture());
  });
  journal.hold_across(journal.pool.submit(capture));
  dawdle(200us);
  CHECK(journal.read().get() == 4);
}

SCENARIO(a_cancelled_holder_frees_its_strand_once_it_has_unwound, .effort = 0.5) {
  Journal journal(one_or_two());
  Promise<Capture> promise;
  Future<void> holder = journal.hold_across(promise.get_future());
  Future<int> next = journal.read();
  dawdle(200us);
  at_once([&] { holder.cancel(); }, [&] { promise.set_value(capture()); });
  CHECK(next.get() % 2 == 0);
}

SCENARIO(a_worker_that_waits_behind_a_holder_runs_what_that_needs, .effort = 0.5) {
  Journal journal(1);
  ThreadPool other(expecting_no_error(1));
  const auto waits = [&] {
    journal.hold_across(other.submit(capture).then(journal.pool, pass_on));
    return journal.read().get();
  };
  CHECK(journal.pool.submit(waits).get() == 2);
}

SCENARIO(a_closing_pool_finishes_a_parked_strand_that_another_pool_feeds, .effort = 0.25) {
  Journal journal(one_or_two());
  ThreadPool other(expecting_no_error(1));
  journal.hold_across(other.submit([] {
    dawdle();
    return capture();
  }));
  Future<int> last = journal.read();
  journal.pool.close();
  CHECK(last.done() && last.get() == 2);
}

SCENARIO(a_holder_that_waits_for_a_later_task_of_its_strand_is_told, .effort = 0.25) {
  Journal journal(one_or_two());
  const auto waits_for_itself = [&]() -> Future<bool> {
    Future<int> later = journal.read();
    if (model::choose(2) == 0) co_await journal.pool.submit(capture);
    try {
      co_await later;
      co_return false;
    } catch (const std::logic_error&) {
      co_return true;
    }
  };
  CHECK(journal.serial.submit(waits_for_itself).get());
}

SCENARIO(a_step_from_outside_that_the_holder_needs_runs_under_its_place, .effort = 0.5) {
  Journal journal(one_or_two());
  Promise<Capture> promise;
  Future<void> holder = journal.hold_across(promise.get_future().then(journal.serial, pass_on));
  dawdle(200us);
  promise.set_value(capture());
  holder.get();
}

// Its runs wait for another pool. The count is plain, so any overlap is a race.
struct AsyncSeries {
  ScheduledFuture<void> start() {
    return scheduler.schedule_at_fixed_rate(0us, 100us, [this]() -> Future<void> {
      ++begun;
      const detail::OnExit even_if_cancelled{[this] { CHECK(++ended == begun); }};
      ran.add();
      co_await other.submit([] { dawdle(200us); });
    });
  }

  int begun = 0;
  int ended = 0;
  Count ran;
  ThreadPool other{expecting_no_error(1)};
  ThreadPool pool{expecting_no_error(one_or_two())};
  Scheduler scheduler{pool};
};

SCENARIO(an_async_series_that_is_cancelled_can_be_awaited, .effort = 0.25) {
  AsyncSeries runs;
  ScheduledFuture<void> series = runs.start();
  runs.ran.await(one_or_two());
  dawdle(200us);
  CHECK(series.cancel_and_wait() && runs.ended == runs.begun);
  CHECK(std::cmp_equal(series.counts().runs, runs.begun));
}

SCENARIO(a_scheduler_that_ends_finishes_the_run_of_an_async_series, .effort = 0.25) {
  AsyncSeries runs;
  const ScheduledFuture<void> series = runs.start();
  runs.ran.await();
  dawdle(200us);
  model::choose(2) == 0 ? runs.scheduler.shutdown() : void(runs.scheduler.shutdown_now());
  CHECK(runs.scheduler.await_termination(Duration::never()));
  CHECK(series.cancelled() && runs.ended == runs.begun);
}

}  // namespace
}  // namespace scenarios
