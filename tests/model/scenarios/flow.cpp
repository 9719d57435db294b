// Permits, tokens and items that are handed over while their waiters give up.

#include "scenarios/outcomes.hpp"

namespace scenarios {
namespace {

using Permit = Semaphore::Permit;

SCENARIO(a_permit_orders_its_holders, .effort = 0.5) {
  int guarded = 0;
  Semaphore semaphore(1);
  const auto hold = [&] {
    std::optional<Permit> permit = model::choose(2) == 0 ? semaphore.try_acquire() : std::nullopt;
    if (!permit) permit = semaphore.acquire().get();
    ++guarded;
  };
  const Thread third(hold);
  at_once(hold, hold);
  const Permit last = semaphore.acquire().get();
  CHECK(guarded >= 2);
}

SCENARIO(a_permit_goes_to_its_waiter_or_past_it_if_that_is_cancelled, .effort = 0.5) {
  Semaphore semaphore(1);
  std::optional<Permit> held = semaphore.try_acquire();
  Future<Permit> first = semaphore.acquire();
  Future<Permit> second = semaphore.acquire();
  bool cancelled = false;
  at_once([&] { held.reset(); }, [&] { cancelled = first.cancel(); });
  CHECK(second.done() == cancelled);
  CHECK(cancelled || first.get());
  CHECK(second.get());
  CHECK(semaphore.try_acquire());
}

SCENARIO(a_permit_may_come_back_while_its_semaphore_is_destroyed, .effort = 0.25) {
  auto semaphore = std::make_unique<Semaphore>(1);
  std::optional<Permit> held = semaphore->try_acquire();
  Future<Permit> waiter = model::choose(2) == 0 ? semaphore->acquire() : Future<Permit>();
  at_once([&] { held.reset(); }, [&] { semaphore.reset(); });
  try {
    CHECK(!waiter.valid() || (waiter.done() && waiter.get()));
  } catch (const Rejected&) {
    // The destructor came first.
  }
}

SCENARIO(an_item_goes_to_its_receiver_or_stays_if_that_is_cancelled, .effort = 0.5) {
  Channel<Capture> channel(model::choose(2));
  auto first = channel.receive();
  bool cancelled = false;
  at_once([&] { channel.send(capture()); }, [&] { cancelled = first.cancel(); });
  const std::optional<Capture> item = cancelled ? channel.try_receive() : first.get();
  CHECK(item && **item == 1 && !channel.try_receive());
}

SCENARIO(an_item_is_received_or_taken_back_and_never_both, .effort = 0.5) {
  Channel<Capture> channel(0);
  Sending<Capture> sending = channel.send(capture());
  std::optional<Capture> received;
  std::optional<Capture> kept;
  const Thread closes([&] {
    if (model::choose(2) == 0) channel.close();
  });
  at_once([&] { received = channel.try_receive(); }, [&] { kept = sending.take_back(); });
  CHECK(received.has_value() != kept.has_value() && **(received ? received : kept) == 1);
  try {
    sending.get();
    CHECK(received);
  } catch (const std::runtime_error&) {
    CHECK(kept);  // cancelled, or the channel was closed
  }
}

SCENARIO(a_select_over_two_channels_loses_no_item, .effort = 0.5) {
  Channel<Capture> left(1);
  Channel<Capture> right(1);
  auto either = when_any(left.receive(), right.receive());
  const bool gives_up = model::choose(2) == 0;
  bool cancelled = false;
  {
    const Thread sends([&] { left.send(capture()); });
    at_once([&] { right.send(capture()); }, [&] { cancelled = gives_up && either.cancel(); });
  }
  const bool was_read = !cancelled && either.get().value;
  const int left_over = (left.try_receive() ? 1 : 0) + (right.try_receive() ? 1 : 0);
  CHECK(left_over == (was_read ? 1 : 2));
}

SCENARIO(a_token_reaches_the_waiter_behind_one_that_is_cancelled, .effort = 0.25) {
  ThreadPool pool(expecting_no_error(1));
  Scheduler scheduler(pool);
  RateLimiter limiter(scheduler, {.per_second = 10'000});
  CHECK(limiter.try_acquire());
  Future<void> first = limiter.acquire();
  at_once([&] { limiter.acquire().get(); },
          [&] {
            dawdle(200us);
            first.cancel();
          });
}

SCENARIO(a_rate_limiter_that_is_destroyed_leaves_no_timer, .effort = 0.25) {
  ManualClock clock;
  ThreadPool pool(expecting_no_error(1));
  Scheduler scheduler(pool, {.clock = &clock});
  std::optional<RateLimiter> limiter(std::in_place, scheduler, RateOptions{.per_second = 1});
  std::array turns{limiter->acquire(), limiter->acquire(), limiter->acquire()};
  at_once([&] { clock.advance(1s); },
          [&] {
            while (scheduler.stats().pending > 0 && !turns[1].done()) dawdle(1us);
            limiter.reset();
          });
  CHECK(scheduler.stats().pending == 0);
  Future<Capture> second = std::move(turns[1]).then(pool, capture);
  Future<Capture> third = std::move(turns[2]).then(pool, capture);
  CHECK(end_of(second) != Ended::cancelled && end_of(third) == Ended::rejected);
}

SCENARIO(a_rate_limiter_whose_scheduler_is_shut_down_rejects_every_waiter, .effort = 0.25) {
  ThreadPool pool(expecting_no_error(1));
  Scheduler scheduler(pool);
  RateLimiter limiter(scheduler, {.per_second = 1e-3});
  CHECK(limiter.try_acquire());
  scheduler.shutdown();
  const auto ask = [&] {
    Future<Capture> turn = limiter.acquire().then(pool, capture);
    CHECK(end_of(turn) == Ended::rejected);
  };
  at_once(ask, ask);
}

SCENARIO(a_retry_that_fails_as_it_times_out_counts_one_failure, .effort = 0.25) {
  Count reported;  // the error, if the timeout wins
  const auto counter = std::make_shared<RetryCounter>();
  ManualClock clock;
  ThreadPool pool(counting_errors(1, reported));
  Scheduler scheduler(pool, {.clock = &clock});
  Future<Capture> retried = retry(pool, scheduler, []() -> Capture { throw Mishap(); },
                                  {.attempts = 1, .total_timeout = 1s, .counter = counter});
  clock.advance(1s);
  retried.cancel_and_wait();
  CHECK(end_of(retried) != Ended::with_value && counter->stats().failures == 1);
}

SCENARIO(a_retry_that_is_stopped_can_wait_for_all_its_attempts, .effort = 0.25) {
  int destroyed = 0;
  Count reported;  // an error that is thrown just before a stop is not read
  ThreadPool pool(counting_errors(2, reported));
  Scheduler scheduler(pool);
  Future<Capture> retried = retry(pool, scheduler,
                                  [held = counting_destruction(destroyed), calls = 0]() mutable {
                                    dawdle(60us);
                                    return ++calls == 1 ? throw Mishap() : capture();
                                  },
                                  {.first_delay = 10us, .jitter = 0, .attempt_timeout = 40us});
  if (model::choose(2) == 0)
    dawdle(200us);
  else
    retried.wait();
  retried.cancel_and_wait();
  CHECK(destroyed == 1 && reported.read() <= 1);
  CHECK(end_of(retried) != Ended::rejected);
}

}  // namespace
}  // namespace scenarios
