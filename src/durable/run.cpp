#include "durable/run.hpp"

#include <random>
#include <utility>

#include "durable/text.hpp"

namespace crewpool::durable::detail {
namespace {

double draw_jitter() {
  thread_local std::minstd_rand engine(std::random_device{}());
  return std::uniform_real_distribution()(engine);
}

}  // namespace

std::optional<std::exception_ptr> Run::execute(Scheduler& timers,
                                               const std::function<Completion()>& done) {
  const Registration& registration = claim.registration();
  Awaiting awaiting;
  try {
    if (registration.options.timeout != Duration::never()) {
      timer_ = timers.schedule(registration.options.timeout, [self = shared_from_this()] {
        if (self->set_reason(Stop::timeout)) self->source_.request_stop();
      });
    }
    awaiting = registration.handler.call(claim.job(), token_);
  } catch (...) {
    return caught();
  }
  if (!awaiting) return std::exception_ptr();

  // A coroutine resumes on the pool that it started on, and the user's may be stuck or shut down.
  is_async_ = true;
  callbacks_.execute([self = shared_from_this(), awaiting = std::move(awaiting), done = done(),
                      stops_itself = registration.handler.takes_stop_token] {
    Future<void> result = awaiting(done);
    if (!stops_itself) self->cancel_on_stop_.emplace(self->token_, Cancel{std::move(result)});
  });
  return std::nullopt;
}

void Run::stop(Stop reason) {
  if (!set_reason(reason)) return;
  callbacks_.execute([self = shared_from_this()] { self->source_.request_stop(); });
}

// Relaxed: conclude() needs it only after a stop request or a cancellation that follows this, and
// those order it.
bool Run::set_reason(Stop reason) {
  Stop expected = Stop::none;
  return reason_.compare_exchange_strong(expected, reason, std::memory_order_relaxed);
}

Outcome Run::conclude(const std::exception_ptr& error, Time now) {
  if (timer_.valid()) timer_.cancel();
  const auto reason = [this] { return reason_.load(std::memory_order_relaxed); };
  // A shutdown also cancels the tasks that a handler waits for, maybe before its token is set.
  if (error && reason() == Stop::shutdown) return claim.given_back();
  // A handler that could not see the request has done all that it was going to.
  const bool may_have_stopped =
      token_.stop_requested() &&
      (claim.registration().handler.takes_stop_token || (is_async_ && error));
  if (!may_have_stopped) {
    return error ? claim.failed(message_of(error), now, draw_jitter()) : claim.succeeded(now);
  }
  if (reason() != Stop::timeout) return claim.given_back();
  return claim.failed("it timed out", now, draw_jitter());
}

}  // namespace crewpool::durable::detail
