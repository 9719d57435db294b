#pragma once

// How futures end, and what becomes of the errors that nobody reads.

#include <crewpool/crewpool.hpp>

#include <stdexcept>

#include "scenarios/support.hpp"

namespace scenarios {

enum class Ended { with_value, with_error, cancelled, timed_out, rejected };

struct Mishap {};

// Waits for it, and reads it.
inline Ended end_of(Future<Capture>& future) try {
  CHECK(*future.get() == 1);
  return Ended::with_value;
} catch (const Mishap&) {
  return Ended::with_error;
} catch (const Cancelled&) {
  return Ended::cancelled;
} catch (const TimedOut&) {
  return Ended::timed_out;
} catch (const Rejected&) {
  return Ended::rejected;
}

inline PoolOptions counting_errors(std::size_t threads, Count& errors) {
  return {.core_threads = threads,
          .on_error = [&errors](const std::exception_ptr&) { errors.add(); }};
}

inline PoolOptions expecting_no_error(std::size_t threads) {
  return {.core_threads = threads,
          .on_error = [](const std::exception_ptr&) { model::fail("an error was reported"); }};
}

inline std::size_t one_or_two() { return 1 + model::choose(2); }
inline Capture pass_on(Capture value) { return value; }

// A capture whose destructor writes plain data, and so races with whoever did not wait for it.
inline std::shared_ptr<void> counting_destruction(int& destroyed) {
  return {nullptr, [&destroyed](void*) { ++destroyed; }};
}

inline void await_stop(const std::stop_token& token) {
  Count stopped;
  const std::stop_callback wake(token, [&] { stopped.add(); });
  stopped.await();
}

// In one of the ways that finish what it accepted.
inline void end_gracefully(std::unique_ptr<ThreadPool>& pool) {
  if (model::choose(2) == 0) {
    pool->shutdown();
    CHECK(pool->await_termination(Duration::never()));
  }
  pool.reset();
}

}  // namespace scenarios
