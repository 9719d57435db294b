// Bodies, setters, cancellers and timeouts that race for one future's word.

#include "scenarios/outcomes.hpp"

namespace scenarios {
namespace {

SCENARIO(a_body_and_two_cancellers_agree_on_one_outcome, .effort = 0.5) {
  int destroyed = 0;
  Count winners;
  ThreadPool pool(expecting_no_error(1));
  Future<Capture> future =
      pool.submit([held = counting_destruction(destroyed)](const std::stop_token& token) {
        const std::stop_callback on_stop(token, [] { dawdle(20us); });
        dawdle(50us);
        return token.stop_requested() ? throw Mishap() : capture();
      });
  const auto cancel = [&] {
    dawdle(100us);
    if (future.cancel_and_wait()) winners.add();
    CHECK(destroyed == 1);
  };
  at_once(cancel, cancel);
  CHECK(winners.read() <= 1);
  CHECK(end_of(future) == (winners.read() == 1 ? Ended::cancelled : Ended::with_value));
}

SCENARIO(a_value_that_was_set_gets_through_a_timeout, .effort = 0.5) {
  ThreadPool pool(expecting_no_error(1));
  Scheduler scheduler(pool);
  pool.pause();
  Promise<Capture> promise;
  Future<Capture> limited = promise.get_future().with_timeout(scheduler, 20us);
  bool was_set = false;
  Ended ended{};
  at_once([&] { ended = end_of(limited); },
          [&] {
            dawdle(60us);
            was_set = promise.set_value(capture());
          });
  CHECK(ended == (was_set ? Ended::with_value : Ended::timed_out));
  limited.cancel_and_wait();
  CHECK(promise.stop_token().stop_requested() == !was_set);
}

SCENARIO(an_exception_that_a_promise_turns_down_is_not_reported, .effort = 0.5) {
  Promise<Capture> promise;
  Future<Capture> future = promise.get_future();
  ThreadPool pool(expecting_no_error(1));
  Future<bool> was_set =
      pool.submit([&] { return promise.set_exception(std::make_exception_ptr(Mishap())); });
  dawdle(20us);
  future.cancel();
  CHECK(end_of(future) == (was_set.get() ? Ended::with_error : Ended::cancelled));
}

SCENARIO(a_timeout_stops_a_chain_whose_bodies_can_then_be_awaited, .effort = 0.25) {
  int destroyed = 0;
  ThreadPool pool(expecting_no_error(1));
  Scheduler scheduler(pool);
  const auto slow = [] {
    dawdle(60us);
    return capture();
  };
  Future<Capture> limited =
      pool.submit(slow)
          .then(pool, [held = counting_destruction(destroyed)](Capture one) { return one; })
          .with_timeout(scheduler, 30us);
  const Ended ended = end_of(limited);
  CHECK(ended == Ended::with_value || ended == Ended::timed_out);
  CHECK(!limited.cancel_and_wait() && destroyed == 1);
}

SCENARIO(a_timeout_outlasts_its_scheduler, .effort = 0.25) {
  ManualClock clock;
  Promise<Capture> promise;
  Future<Capture> limited;
  {
    ThreadPool pool(expecting_no_error(1));
    Scheduler scheduler(pool, {.clock = model::choose(3) == 0 ? &clock : nullptr});
    limited = promise.get_future().with_timeout(scheduler, 100us);
    dawdle(200us);
  }
  const bool was_set = model::choose(2) == 0 && promise.set_value(capture());
  CHECK(end_of(limited) == (was_set ? Ended::with_value : Ended::timed_out));
}

SCENARIO(a_stop_callback_that_blocks_holds_up_no_other_timeout, .effort = 0.25) {
  Count stopped;
  const auto meet = [&] {
    stopped.add();
    stopped.await(2);
  };
  ThreadPool pool(expecting_no_error(1));
  Scheduler scheduler(pool);
  Promise<Capture> first;
  Promise<Capture> second;
  const std::stop_callback one(first.stop_token(), meet);
  const std::stop_callback other(second.stop_token(), meet);
  Future<Capture> early = first.get_future().with_timeout(scheduler, 10us);
  Future<Capture> late = second.get_future().with_timeout(scheduler, 10us * model::choose(30));
  CHECK(end_of(early) == Ended::timed_out && end_of(late) == Ended::timed_out);
  stopped.await(2);
}

SCENARIO(a_broken_promise_reaches_the_step_that_waits_for_it, .effort = 0.25) {
  Count reported;
  ThreadPool pool(counting_errors(1, reported));
  auto promise = std::make_unique<Promise<Capture>>();
  Future<Capture> future = promise->get_future();
  const Thread breaks([&] { promise.reset(); });
  if (model::choose(2) == 0) {
    std::move(future).then(pool, pass_on);
    reported.await();
  } else {
    future = std::move(future).recover(pool, [](const std::exception_ptr&) { return capture(); });
    CHECK(end_of(future) == Ended::with_value && reported.read() == 0);
  }
}

SCENARIO(a_race_ends_once_and_can_wait_for_its_losers, .effort = 0.5) {
  std::array<int, 2> data{};
  ThreadPool pool(expecting_no_error(2));
  const auto entrant = [&](int& own) {
    return pool.submit([&own] {
      dawdle(50us);
      ++own;
    });
  };
  auto race = when_any(entrant(data[0]), entrant(data[1]));
  if (model::choose(3) != 0) race.wait();
  race.cancel_and_wait();
  data = {};
}

SCENARIO(the_inputs_of_a_race_may_settle_at_once, .effort = 0.5) {
  Promise<Capture> first;
  Promise<Capture> second;
  auto race = when_any(first.get_future(), second.get_future());
  const Thread one([&] { first.set_value(capture()); });
  const Thread other([&] { second.set_value(capture()); });
  CHECK(*race.get().value == 1);
}

SCENARIO(a_shielded_task_outlasts_its_cancelled_reader, .effort = 0.25) {
  int runs = 0;
  Count reported;
  const bool throws = model::choose(2) == 0;
  Ended ended{};
  {
    ThreadPool pool(counting_errors(1, reported));
    Future<Capture> shielded = shield(pool.submit([&](const std::stop_token& token) {
      dawdle(50us);
      CHECK(!token.stop_requested());
      ++runs;
      return throws ? throw Mishap() : capture();
    }));
    dawdle(100us);
    const bool cancelled = shielded.cancel_and_wait();
    ended = end_of(shielded);
    CHECK(cancelled == (ended == Ended::cancelled));
  }
  CHECK(runs == 1 && reported.read() == (throws && ended == Ended::cancelled ? 1 : 0));
}

SCENARIO(cancelling_one_reader_of_a_shared_future_leaves_the_others, .effort = 0.5) {
  Promise<std::vector<int>> promise;
  const SharedFuture<std::vector<int>> shared = promise.get_future().share();
  const Thread sets([&] { CHECK(promise.set_value(std::vector{1})); });
  at_once([&] { CHECK(shared.future().get().front() == 1); },
          [&] {
            Future<std::vector<int>> reader = shared.future();
            CHECK(reader.cancel_and_wait() || reader.get().front() == 1);
          });
}

}  // namespace
}  // namespace scenarios
