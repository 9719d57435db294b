#include <crewpool/future/detail/current_task.hpp>
#include <crewpool/future/detail/state.hpp>
#include <crewpool/future/future.hpp>

#include <bit>
#include <future>
#include <stdexcept>
#include <utility>

#include "future/blocked_wait.hpp"
#include "future/failure.hpp"
#include "future/trampoline.hpp"
#include "platform/origin.hpp"
#include "platform/os.hpp"
#include "platform/spin.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {
namespace {

using enum StateWord::Flag;

constexpr auto always = [](StateWord) { return true; };
constexpr auto if_pending = [](StateWord word) { return word.pending(); };

// Stands for a failure that has been taken, or that there was no memory for.
Failure* no_failure() noexcept { return std::bit_cast<Failure*>(std::uintptr_t{1}); }

}  // namespace

std::uintptr_t LockedWord::lock_contended() noexcept {
  for (Backoff backoff;; backoff.pause()) {
    if (const std::uintptr_t word = peek(); try_lock(word)) return word;
  }
}

FutureState::FutureState(Stage stage, Kind kind) noexcept
    : word_(StateWord(stage).bits()), kind_(kind), origin_(Origin::current()) {}

FutureState::~FutureState() {
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDelete): it cannot follow the reference count
  if (Failure* failure = failure_.load(relaxed); failure != no_failure()) delete failure;
}

void FutureState::unref() noexcept {
  // Pairs with the releases of the other owners. The last owner needs no write.
  if (word().references() == 1 ||
      StateWord(word_.fetch_sub(StateWord::one_reference, acq_rel)).references() == 1) {
    delete this;
  }
}

// ---- Settling ----

bool FutureState::start() noexcept {
  return update([](StateWord word) { return word.ready(); },
                [](StateWord word) { return word.start(); })
      .ready();
}

bool FutureState::suspend() noexcept {
  return update(if_pending, [](StateWord word) { return word.suspend(); }).pending();
}

bool FutureState::conclude(Result& result, Stage next) noexcept {
  const Outcome outcome = result.outcome();
  const bool ends = next == Stage::done;
  // If nothing follows it, the settling write also gives up our reference. The reader is then the
  // last owner, and frees the state without an atomic operation, on the thread that allocated it.
  const auto is_last_act = [&](StateWord word) {
    return ends && outcome != Outcome::failed && !word.has(listened | watched) &&
           word.references() > 1;
  };
  const os::Word* address = &word_;
  StateWord before = update(if_pending, [&](StateWord word) {
    const StateWord settled = word.settle(outcome).released(is_last_act(word) ? 1 : 0);
    return ends ? settled.end() : settled;
  });
  const bool won = before.pending();
  if (won && is_last_act(before)) {
    if (before.has(slept_on)) os::wake(address);
    return true;
  }
  if (won) {
    publish_failure(result);
    notify(before);
  } else {
    if (outcome != Outcome::pending) {
      const TaskScope discarding(this);
      drop_value();
      reports_late_failure() ? result.dismiss_if_cancelled() : result.dismiss();
      result = {};
    }
    if (!ends) return false;
    before = update(always, [](StateWord word) { return word.end(); });
    // A stopper that is still at work notifies the listeners when it leaves.
    notify(before.has(stopping) ? before.without(listened) : before);
  }
  if (ends) unref();
  return won;
}

bool FutureState::try_forward() noexcept {
  const auto may_forward = [](StateWord word) { return word.pending() && !word.has(timed); };
  if (ListenerList(listeners_).find(Listener::Role::until_settled_or_forwarded) == nullptr) {
    return false;
  }
  const StateWord before =
      update(may_forward, [](StateWord word) { return word.settle(Outcome::forwarded).end(); });
  if (may_forward(before)) notify(before);
  return may_forward(before);
}

StateWord FutureState::try_settle_with_value() noexcept {
  return update(if_pending, [](StateWord word) { return word.settle(Outcome::value).end(); });
}

void FutureState::announce_value(StateWord before) noexcept {
  notify(before);
  unref();
}

void FutureState::leave_stopping_to_body() noexcept {
  update(always, [](StateWord word) { return word.with(stops_itself); });
}

Result FutureState::result_of_throw() const noexcept {
  Result result = Result::of(caught());
  const Runner* runner = this_thread.runner;
  if (settled() || (runner != nullptr && runner->stop.stop_requested())) result.dismiss();
  return result;
}

// A body and a timeout may both bring a failure, so only the winner stores one, just after it wins.
void FutureState::publish_failure(Result& result) noexcept {
  if (result.outcome() != Outcome::failed) return;
  // Relaxed: the failure was made before the word settled, and failure() reads that first.
  failure_.store(result.failure_ ? result.failure_.release() : no_failure(), relaxed);
}

Failure* FutureState::failure() const noexcept {
  if (outcome() != Outcome::failed) return nullptr;
  for (Backoff backoff;; backoff.pause()) {
    if (Failure* failure = failure_.load(relaxed))
      return failure != no_failure() ? failure : nullptr;
  }
}

// ---- Stopping ----

bool FutureState::cancel() noexcept {
  Result result = Outcome::cancelled;
  return stop(result);
}

bool FutureState::stop(Result& result) noexcept {
  const Stop stop = begin_stop(result);
  if (stop.references > 0) end_stop(stop);
  return stop.references > 0;
}

FutureState::Stop FutureState::begin_stop(Result& result) noexcept {
  const StateWord before =
      update(if_pending, [&](StateWord word) { return word.stop(result.outcome()); });
  if (!before.pending()) return {before, 0};
  publish_failure(result);
  const std::uint32_t references = withdraw() ? 2 : 1;
  notify(before.without(listened));  // sleepers first: a capture's destructor may wait for one
  return {before, references};
}

// Its listeners hear last, once all that it was waiting for has been asked to stop.
void FutureState::end_stop(Stop stop) noexcept {
  {
    const TaskScope stopper(this);
    for (Ref<FutureState> input = stop_work(stop); input;) {
      Result cancelled = Outcome::cancelled;
      const Stop its = input->begin_stop(cancelled);
      if (its.references == 0) break;
      const TaskScope its_stopper(input.get());
      Ref<FutureState> next = input->stop_work(its);
      input->leave_stop(its);
      input = std::move(next);
    }
  }
  leave_stop(stop);
}

// Returns the input to cancel next.
Ref<FutureState> FutureState::stop_work(Stop stop) noexcept {
  on_stop(stop.before);
  if (stop.before.ready()) return {};
  Ref<FutureState> input = blocked_on(Waits::cancellable);
  if (!input) return input_to_cancel();
  // The pieces of a parallel loop wait on several threads.
  while (const Ref<FutureState> other = blocked_on(Waits::cancellable, input.get()))
    other->cancel();
  return input;
}

void FutureState::leave_stop(Stop stop) noexcept {
  const bool ends_here = stop.before.ready() && kind_ != Kind::step;
  if (stop.before.ready() && !ends_here) {
    retain();
    end({});
  }
  const os::Word* address = &word_;
  const auto kept = [](StateWord word) { return word.has(listened | watched) ? 1U : 0U; };
  const StateWord before = update(always, [&](StateWord word) {
    return (ends_here ? word.end() : word).end_stop().released(stop.references - kept(word));
  });
  if (kept(before) > 0) {
    notify(before);
    unref();
  } else if (before.references() == stop.references) {
    delete this;
  } else if (before.has(slept_on)) {
    os::wake(address);
  }
}

// ---- Listeners and sleepers ----

void FutureState::notify(StateWord before) noexcept {
  if (before.has(slept_on)) os::wake(&word_);
  if (!before.has(listened | watched)) return;
  Listener* due = nullptr;
  {
    ListenerList listeners(listeners_);
    if (before.has(watched)) listeners.notify_watchers();
    if (before.has(listened)) due = listeners.take_due(word());
  }
  Trampoline::notify_all(due);
}

bool FutureState::try_listen(Listener& listener, Listener::Role role,
                             std::uint32_t flags) noexcept {
  const Event event = role == Listener::Role::until_finished ? Event::finished : Event::settled;
  const auto in_time = [event](StateWord word) { return !word.reached(event); };
  if (!in_time(word())) return false;
  ListenerList listeners(listeners_);
  if (!in_time(update(in_time, [=](StateWord word) { return word.with(listened | flags); }))) {
    return false;
  }
  listeners.add(listener, role);
  return true;
}

void FutureState::listen(Listener& listener, Listener::Role role) noexcept {
  if (!try_listen(listener, role)) Trampoline::notify(listener);
}

void FutureState::attach(Listener& listener, Listener::Role role) noexcept {
  ListenerList(listeners_).add(listener, role);
  if (role == Listener::Role::watcher) {
    update(always, [](StateWord word) { return word.with(watched); });
  }
}

bool FutureState::detach(Listener& listener) noexcept {
  return ListenerList(listeners_).remove(listener);
}

// Both sides write the word, so either this finds the watcher or the watcher finds the change.
void FutureState::notify_watchers() noexcept {
  if (update(always, [](StateWord word) { return word; }).has(watched)) {
    ListenerList(listeners_).notify_watchers();
  }
}

Ref<FutureState> FutureState::blocked_on(Waits which, const FutureState* besides) noexcept {
  const ListenerList listeners(listeners_);
  const auto counts = [&](Listener& listener) {
    const auto& wait = static_cast<BlockedWait&>(listener);
    if (besides != nullptr && (&wait.awaited_ == besides || wait.awaited_.settled())) return false;
    return which == Waits::any || wait.cancels_;
  };
  auto* wait = static_cast<BlockedWait*>(listeners.find_blocked_wait(counts));
  return wait != nullptr ? another_ref(wait->awaited_) : Ref<FutureState>();
}

// A step's Listener lies in its second cache line, so this fetches the lines on both sides too.
void FutureState::prefetch_listener() const noexcept {
  const std::uintptr_t listener = listeners_.peek();
  if (listener == 0) return;
  for (const std::uintptr_t line : {listener, listener - cache_line, listener + cache_line}) {
    prefetch_to_write(std::bit_cast<const void*>(line));
  }
}

void FutureState::refuse_if_inherited() const {
  if (!Origin::is_inherited(origin_)) return;
  throw std::logic_error("crewpool: a future inherited through fork() can never settle");
}

const os::Word& FutureState::prepare_to_sleep(std::uint32_t& expected) noexcept {
  expected = word_.fetch_or(slept_on, relaxed) | slept_on;  // the sleeper acquires the word next
  return word_;
}

// ---- Reading ----

void throw_no_state() { throw std::future_error(std::future_errc::no_state); }

void* FutureState::read() {
  if (consumed()) throw std::future_error(std::future_errc::future_already_retrieved);
  if (outcome() == Outcome::value) return value_address();
  if (outcome() == Outcome::cancelled)
    throw UnaskedCancellation("crewpool: the task was cancelled");
  Failure* const seen = failure();
  if (seen == nullptr) throw std::bad_alloc();
  seen->seen.store(true, relaxed);
  std::rethrow_exception(seen->error);
}

void* FutureState::consume() {
  if (consumed() || outcome() != Outcome::value) [[unlikely]] {
    return consume_failure();
  }
  consumed_.store(true, relaxed);
  return value_address();
}

[[gnu::noinline]] void* FutureState::consume_failure() try { return read(); } catch (...) {
  consumed_.store(true, relaxed);
  take_result();  // so that the reader is the exception's last owner
  throw;
}

Result FutureState::take_result() noexcept {
  Result result = outcome();
  result.failure_.reset(failure());
  if (result.failure_) failure_.store(no_failure(), relaxed);  // only its one reader comes here
  return result;
}

Result FutureState::copy_result() noexcept {
  Result result = outcome();
  if (Failure* original = failure()) {
    result.failure_.reset(new (std::nothrow) Failure{original->error, original->sink, false,
                                                     original->awaits_a_step});
    // The first copy takes over the duty to be reported.
    if (result.failure_ && original->seen.exchange(true, relaxed)) result.dismiss();
  }
  return result;
}

}  // namespace crewpool::detail
