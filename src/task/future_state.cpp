// Settling a future, and reading its result.

#include <crewpool/task/errors.hpp>
#include <crewpool/task/future_state.hpp>

#include <future>

#include "platform/os.hpp"
#include "task/announcer.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

// An exception that reports itself if it is destroyed unseen, wherever it has travelled by then.
struct Failure {
  std::exception_ptr error;
  std::shared_ptr<const ErrorSink> sink;
  Atomic<bool> seen{false};  // relaxed: the reference count orders readers before the destructor

  ~Failure() { report(); }

  void report() noexcept {
    if (seen.exchange(true, relaxed)) return;
    sink ? sink->report(error) : ErrorSink{}.report(error);
  }
};

FutureState::FutureState(bool is_coroutine) noexcept
    : is_coroutine_(is_coroutine), fork_generation_(os::fork_generation) {}

// NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDelete): it cannot follow the reference count
FutureState::~FutureState() { delete failure_; }

void FutureState::unref(std::uint32_t references) noexcept {
  // Both acquires pair with the releases of the other owners. The last owner needs no write.
  const std::uint32_t ours = references * one_reference;
  if (word_.load(acquire) < ours + one_reference ||
      word_.fetch_sub(ours, acq_rel) < ours + one_reference) {
    delete this;
  }
}

bool FutureState::unref_unless_last() noexcept {
  const auto shared = [](std::uint32_t word) { return word >= 2 * one_reference; };
  return shared(update(shared, [](std::uint32_t word) { return word - one_reference; }));
}

bool FutureState::finish(Outcome outcome) noexcept {
  // Where it can, the settling write also gives up our reference. The reader is then the last
  // owner, and frees the state without an atomic operation, on the thread that allocated it.
  const os::Word* address = &word_;
  const std::uint32_t before = update(is_pending, [&](std::uint32_t word) {
    const std::uint32_t settled = word | static_cast<std::uint32_t>(outcome) | claimed;
    return (settled & ~(running | sleepers)) - (settles_quietly(word) ? one_reference : 0);
  });

  const bool won = is_pending(before);
  if (won) {
    if (before & sleepers) wake(address, before);
    if (settles_quietly(before)) return true;
    if (before & listened) Announcer::tell(listener());
  } else {
    {
      const RunningBody cannot_wait_for_itself(this);  // from the result's destructor
      drop_value();
      delete std::exchange(failure_, nullptr);
    }
    // Pairs with the acquire in has_any(), and with listen_for_body().
    const std::uint32_t waiting = word_.fetch_and(~(running | sleepers), acq_rel);
    if (waiting & sleepers) wake(address, waiting);
    if (waiting & listened) Announcer::tell(listener());
  }
  unref();
  return won;
}

void FutureState::note_ending(Outcome outcome) const noexcept {
  Host* host = this_thread.host;
  if (host == nullptr) return;
  const std::uint32_t word = word_.load(relaxed);  // for a guess at how long to wait for the host
  host->ends_unhindered.store(
      is_pending(word) && settles_quietly(word) && RunningBody::is_whole_task(this), relaxed);
  host->ending.store(outcome == Outcome::failed ? Host::Ending::failed : Host::Ending::normal,
                     relaxed);
}

bool FutureState::claim() noexcept {
  const auto unclaimed = [](std::uint32_t word) { return (word & claimed) == 0; };
  return unclaimed(update(unclaimed, [](std::uint32_t word) { return word | claimed | running; }));
}

bool FutureState::settle_once_by(Outcome (*call)(void*), void* store) noexcept {
  if (!claim()) return false;
  const RunningBody cannot_wait_for_itself(this);  // from whatever storing the result destroys
  const Outcome outcome = call(store);
  retain();
  return finish(outcome);
}

bool FutureState::listen(Listener& listener) noexcept {
  if (settled()) return false;
  // Its canceller may be using the field by now. That one wrote the word first, so if this
  // swap fails, the next finds it settled.
  void* none = nullptr;
  listener_.compare_exchange_strong(none, &listener, relaxed);
  return is_pending(update(is_pending, [](std::uint32_t word) { return word | listened; }));
}

bool FutureState::listen_for_body(Listener& listener) noexcept {
  listener_.store(&listener, relaxed);
  const auto is_running = [](std::uint32_t word) { return (word & running) != 0; };
  return is_running(update(is_running, [](std::uint32_t word) { return word | listened; }));
}

Outcome FutureState::store_error(std::exception_ptr error) noexcept {
  try {
    std::rethrow_exception(error);
  } catch (const Cancelled&) {
    return Outcome::cancelled;
  } catch (...) {
    auto sink = this_thread.host != nullptr ? this_thread.host->errors : nullptr;
    failure_ = new (std::nothrow) Failure{error, sink};
    // With no memory to keep it, it is reported now, and the reader gets std::bad_alloc.
    if (failure_ == nullptr) const Failure unkept{std::move(error), std::move(sink)};
    return Outcome::failed;
  }
}

Outcome FutureState::inherit_outcome(FutureState& source) noexcept {
  const Outcome outcome = source.outcome();
  if (outcome == Outcome::failed) failure_ = std::exchange(source.failure_, nullptr);
  return outcome;
}

void FutureState::report_failure() noexcept {
  if (failure_ != nullptr) failure_->report();
}

void FutureState::dismiss_failure() noexcept {
  if (failure_ != nullptr) failure_->seen.store(true, relaxed);
}

void* FutureState::read() {
  if (consumed()) throw std::future_error(std::future_errc::future_already_retrieved);
  if (!settled()) wait();
  if (outcome() == Outcome::value) return value_address();
  if (outcome() == Outcome::cancelled) throw Cancelled("crewpool: the task was cancelled");
  if (failure_ == nullptr) throw std::bad_alloc();
  dismiss_failure();
  std::rethrow_exception(failure_->error);
}

void* FutureState::consume() {
  wait();  // if this throws, the result is still there
  try {
    void* value = read();
    consumed_.store(true, relaxed);
    return value;
  } catch (...) {
    consumed_.store(true, relaxed);
    if (outcome() == Outcome::failed) delete std::exchange(failure_, nullptr);
    throw;
  }
}

}  // namespace crewpool::detail
