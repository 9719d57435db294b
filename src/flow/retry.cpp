#include <crewpool/flow/retry.hpp>

#include <algorithm>
#include <cmath>
#include <format>

#include "schedule/jitter.hpp"
#include "task/require.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {
namespace {

void check(const RetryOptions& options) {
  if (options.attempts < 1)
    throw_invalid("attempts", std::to_string(options.attempts), "it must be at least 1");
  for (const auto& [field, span] :
       {std::pair("first_delay", options.first_delay), std::pair("max_delay", options.max_delay)}) {
    if (span < Duration::zero()) throw_invalid(field, to_text(span), "it cannot be negative");
  }
  if (!std::isfinite(options.factor) || options.factor < 1) {
    throw_invalid("factor", std::format("{}", options.factor), "it must be finite and at least 1");
  }
  if (std::isnan(options.jitter) || options.jitter < 0 || options.jitter > 1) {
    throw_invalid("jitter", std::format("{}", options.jitter), "it must be from 0 to 1");
  }
  require_positive("attempt_timeout", options.attempt_timeout);
  require_positive("total_timeout", options.total_timeout);
}

double in_nanoseconds(Duration span) noexcept {
  return static_cast<double>(span.nanoseconds().count());
}
Duration of_nanoseconds(double count) { return std::chrono::duration<double, std::nano>(count); }

}  // namespace

RetryPlan::RetryPlan(Ref<ExecutorHooks> executor, Scheduler& scheduler, RetryOptions options)
    : executor_(std::move(executor)),
      scheduler_(scheduler),
      options_(std::move(options)),
      deadline_(later_by(scheduler_.now(), options_.total_timeout)),
      delay_(in_nanoseconds(options_.first_delay)) {
  check(options_);
}

void RetryPlan::submit_first(Task job, const FutureBase& attempt) {
  executor_->submit(std::move(job), {});
  limit(attempt);
  if (options_.counter) options_.counter->calls_.fetch_add(1, relaxed);
}

void RetryPlan::begin_retry(const FutureBase& attempt) {
  ++attempts_;
  if (options_.counter) options_.counter->retries_.fetch_add(1, relaxed);
  limit(attempt);
}

void RetryPlan::limit(const FutureBase& attempt) {
  const Duration left =
      deadline_ == never ? Duration::never() : Duration(deadline_ - scheduler_.now());
  const Duration span = std::min(options_.attempt_timeout, left);
  FutureState& state = FutureAccess::state(attempt);
  try {
    if (span != Duration::never() && !state.settled()) scheduler_.start_timeout(state, span);
  } catch (...) {
    state.cancel();
    throw;
  }
}

SleepAwaiter RetryPlan::back_off_after(const std::exception_ptr& error) {
  if (attempts_ == options_.attempts || (options_.retry_if && !options_.retry_if(error)))
    give_up(error);
  const double longest = std::min(delay_, in_nanoseconds(options_.max_delay));
  delay_ = longest * options_.factor;
  const Duration wait = of_nanoseconds(
      longest - in_nanoseconds(draw_jitter(of_nanoseconds(longest * options_.jitter))));
  if (deadline_ != never && later_by(scheduler_.now(), wait) >= deadline_) give_up(error);
  return scheduler_.sleep_for(wait);
}

void RetryPlan::give_up(const std::exception_ptr& error) {
  const CurrentTask* call = this_thread.task;
  const bool was_cancelled = call != nullptr && call->state != nullptr &&
                             call->state->is_coroutine() && call->state->settled();
  if (options_.counter && !was_cancelled) options_.counter->failures_.fetch_add(1, relaxed);
  std::rethrow_exception(error);
}

}  // namespace crewpool::detail
