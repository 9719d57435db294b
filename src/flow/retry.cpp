#include <crewpool/flow/retry.hpp>
#include <crewpool/platform/on_exit.hpp>

#include <algorithm>
#include <cmath>
#include <format>

#include "future/job_of.hpp"
#include "schedule/jitter.hpp"
#include "task/require.hpp"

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

[[nodiscard]] auto lock_for_scope(LockedWord& word) noexcept {
  word.lock();
  return OnExit{[&word] { word.unlock(0); }};
}

}  // namespace

Retry::Retry(Ref<ExecutorHooks> executor, Scheduler& scheduler, RetryOptions options,
             bool attempts_may_overlap)
    : FutureState(Stage::running),
      executor_(std::move(executor)),
      scheduler_(scheduler),
      options_(std::move(options)),
      deadline_(later_by(scheduler_.now(), options_.total_timeout)),
      attempts_may_overlap_(attempts_may_overlap),
      delay_(in_nanoseconds(options_.first_delay)) {
  check(options_);
}

void Retry::begin() {
  Ref<FutureState> attempt;
  try {
    if (deadline_ != never) scheduler_.start_timeout(*this, options_.total_timeout);
    executor_->submit(make_attempt(another_ref(*executor_), attempt), {});
  } catch (...) {
    drop_body();
    finish(Outcome::cancelled);
    throw;
  }
  if (options_.counter) options_.counter->calls_.fetch_add(1, relaxed);
  follow_attempt(std::move(attempt));
}

void Retry::await(Ref<FutureState> input, Event event, Next next) noexcept {
  FutureState& awaited = *input;
  next_ = next;
  const bool to_settle = event == Event::settled;
  input_.await(*this, std::move(input), to_settle ? Input::cancellable : Input::until_finished);
  awaited.listen(*this, to_settle ? Role::until_settled : Role::until_finished);
}

void Retry::notify() noexcept {
  const TaskScope own_code(this);
  (this->*next_)();
}

void Retry::follow_attempt(Ref<FutureState> attempt) noexcept {
  try {
    if (options_.attempt_timeout != Duration::never() && !attempt->settled()) {
      scheduler_.start_timeout(*attempt, options_.attempt_timeout);
    }
  } catch (...) {
    Result cannot_be_timed = Result::of(caught());
    cannot_be_timed.pass_to_step(*executor_);
    attempt->stop(cannot_be_timed);
    cannot_be_timed.dismiss();
  }
  await(std::move(attempt), Event::settled, &Retry::after_attempt);
}

void Retry::after_attempt() noexcept {
  FutureState& attempt = *input_.peek();
  result_ = relay(attempt);
  if (result_.outcome() != Outcome::failed || settled()) return conclude();
  try {
    if (!is_worth_retrying(result_.error())) return conclude();
    if (!attempt.finished()) {
      const auto lock = lock_for_scope(lock_);
      std::erase_if(unfinished_, [](const Ref<FutureState>& each) { return each->finished(); });
      unfinished_.push_back(another_ref(attempt));
    }
  } catch (...) {
    return fail(caught());
  }
  Ref<FutureState> timer = start_back_off();
  if (!timer) return conclude();
  await(std::move(timer), Event::settled, &Retry::after_back_off);
}

bool Retry::is_worth_retrying(const std::exception_ptr& error) const {
  if (attempts_ == options_.attempts || !error) return false;
  try {
    std::rethrow_exception(error);
  } catch (const Cancelled&) {
    return false;
  } catch (...) {
    const ContextSwap callers(context_);
    return !options_.retry_if || options_.retry_if(error);
  }
}

// Null if the wait would pass the deadline, or the scheduler is shut down.
Ref<FutureState> Retry::start_back_off() noexcept {
  const double longest = std::min(delay_, in_nanoseconds(options_.max_delay));
  delay_ = longest * options_.factor;
  const Duration wait = of_nanoseconds(
      longest - in_nanoseconds(draw_jitter(of_nanoseconds(longest * options_.jitter))));
  const Instant due = later_by(scheduler_.now(), wait);
  if (deadline_ != never && due >= deadline_) return {};
  Task nothing = [] {};
  return scheduler_.try_call_at(due, nothing);
}

void Retry::after_back_off() noexcept {
  if (input_.peek()->outcome() != Outcome::value) return conclude();
  Ref<FutureState> running = attempts_may_overlap_ ? Ref<FutureState>() : take_unfinished();
  if (!running) return attempt_again();
  await(std::move(running), Event::finished, &Retry::attempt_again);
}

// The call was accepted with its first attempt, so a full executor takes the later ones.
void Retry::attempt_again() noexcept {
  if (settled()) return conclude();
  Ref<FutureState> attempt;
  try {
    const ContextSwap callers(context_);
    Task job = make_attempt(another_ref(*executor_), attempt);
    executor_->decorate(job_of(job)->job());
    if (!executor_->resume(job)) std::rethrow_exception(executor_->rejection());
  } catch (...) {
    return fail(caught());
  }
  result_.dismiss();
  ++attempts_;
  if (options_.counter) options_.counter->retries_.fetch_add(1, relaxed);
  follow_attempt(std::move(attempt));
}

void Retry::fail(std::exception_ptr error) noexcept {
  result_.dismiss();
  result_ = Result::of(std::move(error));
  result_.pass_to_step(*executor_);
  conclude();
}

void Retry::conclude() noexcept {
  Result result = std::move(result_);
  if (settled()) {
    result.dismiss();
  } else if (result.outcome() == Outcome::failed) {
    count_failure();
  }
  // A timer refers to nothing of ours, but an attempt that has been stopped may still be running.
  const bool last_is_running = next_ == &Retry::after_attempt && !input_.peek()->finished();
  Ref<FutureState> running = last_is_running ? input_.get() : take_unfinished();
  if (!running) {
    input_.take();
    drop_body();
    finish(std::move(result));
    return;
  }
  settle(std::move(result));
  await(std::move(running), Event::finished, &Retry::finish_after_attempts);
}

void Retry::finish_after_attempts() noexcept {
  if (Ref<FutureState> running = take_unfinished()) {
    return await(std::move(running), Event::finished, &Retry::finish_after_attempts);
  }
  input_.take();
  drop_body();
  finish({});
}

Ref<FutureState> Retry::take_unfinished() noexcept {
  const auto lock = lock_for_scope(lock_);
  while (!unfinished_.empty()) {
    Ref<FutureState> last = std::move(unfinished_.back());
    unfinished_.pop_back();
    if (!last->finished()) return last;
  }
  return {};
}

void Retry::list_inputs(Inputs& inputs) {
  input_.list(*this, inputs);
  if (!settled()) return;
  std::vector<Ref<FutureState>> others;
  {
    const auto lock = lock_for_scope(lock_);
    others.reserve(unfinished_.size());
    for (const Ref<FutureState>& each : unfinished_) others.push_back(another_ref(*each));
  }
  for (Ref<FutureState>& each : others) inputs.add_shared(std::move(each), Event::finished);
}

// A stop that is a failure is the total timeout, or one that the caller has added.
bool Retry::withdraw() noexcept {
  if (outcome() == Outcome::failed) count_failure();
  return false;
}

// A last error is counted before it settles the future, and may then lose to a timeout.
void Retry::count_failure() noexcept {
  if (!options_.counter || is_counted_.exchange(true, relaxed)) return;
  options_.counter->failures_.fetch_add(1, relaxed);
}

}  // namespace crewpool::detail
