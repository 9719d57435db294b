#pragma once

// What a future shares with whoever settles it. One word holds the outcome, the flags and the
// reference count, so settling is a single atomic operation, and needs a system call only if
// someone sleeps on the word.
//
// The outcome leaves `pending` once and never changes again. A result is written before the word,
// by the one thread that may produce it, and is read only by those who see `value` or `failed`.

#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/duration.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/task/errors.hpp>
#include <crewpool/task/recycler.hpp>
#include <crewpool/task/ref.hpp>

#include <cstdint>
#include <exception>
#include <vector>

namespace crewpool::detail {

enum class Outcome : std::uint32_t { pending, value, failed, cancelled };

struct Failure;

// Told when a future settles, on the thread that settles it. Everything that composes futures is
// one of these.
class Listener {
 public:
  virtual void on_settled() noexcept = 0;

 protected:
  ~Listener() = default;

 private:
  friend class Announcer;
  Listener* next_postponed_ = nullptr;
};

class FutureState;

// Futures that one thread has cancelled, or is the last to own. Having no more use for their
// listeners, they are linked through those, and so need no memory.
class CREWPOOL_API FutureStack {
 public:
  FutureStack() = default;
  FutureStack(const FutureStack&) = delete;
  FutureStack& operator=(const FutureStack&) = delete;
  ~FutureStack() {
    if (top_ != nullptr) clear();
  }

  void push(Ref<FutureState> state) noexcept;
  // Null if it is empty.
  Ref<FutureState> pop() noexcept;
  // It only reads, so many threads may call it at once.
  void wait_for_bodies() const;
  // Pops until one's body still runs, and has `listener` told when that returns. False if none
  // does.
  bool listen_for_a_body(Listener& listener) noexcept;

 private:
  static FutureState* below(const FutureState& state) noexcept;
  void clear() noexcept;

  FutureState* top_ = nullptr;
};

class CREWPOOL_API FutureState : public Recycled {
 public:
  using List = std::vector<Ref<FutureState>>;
  // Is told of the futures that a state is waiting for.
  class Inputs {
   public:
    virtual void add(Ref<FutureState> input) = 0;

   protected:
    ~Inputs() = default;
  };

  FutureState(const FutureState&) = delete;
  FutureState& operator=(const FutureState&) = delete;

  void retain() noexcept { word_.fetch_add(one_reference, relaxed); }  // the caller's keeps it
  void unref(std::uint32_t references = 1) noexcept;
  // False, with nothing done, if it is the last reference.
  bool unref_unless_last() noexcept;

  // Pairs with the release of whichever operation settled it.
  Outcome outcome() const noexcept { return outcome_in(word_.load(acquire)); }
  bool settled() const noexcept { return outcome() != Outcome::pending; }

  void wait();
  bool wait_until(Instant deadline);
  // Once it has settled. Also waits for its canceller, and for the bodies that this cancelled.
  void wait_for_body();
  // Also cancels whatever this future is waiting for. True if this call settled it. Given
  // `still_running`, it leaves there, instead of to wait_for_body(), all whose bodies may still
  // run.
  bool cancel(FutureStack* still_running = nullptr) noexcept;
  bool cancel_and_wait();
  // At most one listener before it settles. False, with nothing done, if it has settled.
  bool listen(Listener& listener) noexcept;
  // The same for the return of its body. Only for the thread that cancelled it in mid-run.
  bool listen_for_body(Listener& listener) noexcept;

  // Comes first, since on_cancel() may destroy whatever holds it. True if that leaves the
  // canceller a reference to give up.
  virtual bool withdraw() noexcept { return false; }
  // Runs its task here, if that is queued in the calling worker's own pool.
  virtual bool help() { return false; }
  // The call that started its coroutine, if it has one, has returned.
  void confirm_start() noexcept {
    if (is_coroutine_) on_start_confirmed();
  }
  // Has waiting workers look again at what they could run themselves.
  void rouse_sleepers() noexcept;

  // These wait, then give the address of the value or throw. After consume(), both refuse.
  void* read();
  void* consume();
  virtual void drop_value() noexcept = 0;
  bool consumed() const noexcept { return consumed_.load(relaxed); }

  // Takes over the failure or cancellation of a settled future, and returns its outcome.
  Outcome inherit_outcome(FutureState& source) noexcept;
  // Its failure has been dealt with, and need not reach on_error.
  void dismiss_failure() noexcept;

 protected:
  static constexpr std::uint32_t outcome_bits = 3;
  static constexpr std::uint32_t slept_on = 1U << 2U;
  static constexpr std::uint32_t watched = 1U << 3U;  // workers wait for it on the Bell
  static constexpr std::uint32_t sleepers = slept_on | watched;
  static constexpr std::uint32_t listened = 1U << 4U;       // once it is cancelled: for its body
  static constexpr std::uint32_t queued = 1U << 5U;         // it holds a place in a pool's queue
  static constexpr std::uint32_t claimed = 1U << 6U;        // someone has taken charge of its body
  static constexpr std::uint32_t running = 1U << 7U;        // and has yet to finish with it
  static constexpr std::uint32_t cancelling = 1U << 8U;     // its canceller has yet to return
  static constexpr std::uint32_t helper_sleeps = 1U << 9U;  // one of its sleepers is a worker
  static constexpr std::uint32_t one_reference = 1U << 10U;
  static constexpr std::uint32_t most_references = UINT32_MAX / one_reference;

  static Outcome outcome_in(std::uint32_t word) noexcept { return Outcome{word & outcome_bits}; }
  static constexpr auto is_pending = [](std::uint32_t word) { return (word & outcome_bits) == 0; };
  // Whoever settles it has no listener to call, and will not be its last owner.
  static bool settles_quietly(std::uint32_t word) noexcept {
    return (word & listened) == 0 && word >= 2 * one_reference;
  }
  // Follows a write that cleared `sleepers`. The state itself may be gone by now.
  static void wake(const Atomic<std::uint32_t>* address, std::uint32_t before) noexcept;

  // Starts with two references: one for the future, and one for whoever calls finish().
  explicit FutureState(bool is_coroutine = false) noexcept;
  virtual ~FutureState();

  // Settles it with the result stored so far, or discards that if it was cancelled meanwhile. Gives
  // up the caller's reference. True if this call settled it.
  bool finish(Outcome outcome) noexcept;
  // Tells this thread's host that its task ends with the finish() that comes next.
  void note_ending(Outcome outcome) const noexcept;
  // The first to claim it may store a result, and must then finish it.
  bool claim() noexcept;
  // For callers that race to settle it. The first stores the result; true if that then settled it.
  template <class Store>
  bool settle_once(Store store_outcome) noexcept {
    return settle_once_by([](void* store) { return (*static_cast<Store*>(store))(); },
                          &store_outcome);
  }
  // Calls `action`, and stores what it throws.
  template <class Action>
  Outcome outcome_of(Action&& action) noexcept {
    try {
      action();
      return Outcome::value;
    } catch (...) {
      return store_error(caught());
    }
  }
  // Stores an exception as the result, and returns the outcome that it stands for.
  Outcome store_error(std::exception_ptr error) noexcept;
  // Gives the stored exception to on_error now, rather than if it is dropped unread.
  void report_failure() noexcept;

  // The word's value before `change` was applied, or the value that `allowed` refused.
  template <class Allowed, class Change>
  std::uint32_t update(Allowed allowed, Change change) noexcept {
    // Every transition both publishes its author's writes and receives those before it.
    std::uint32_t word = word_.load(acquire);
    while (allowed(word) && !word_.compare_exchange_weak(word, change(word), acq_rel, acquire)) {
    }
    return word;
  }

  virtual void* value_address() noexcept = 0;
  virtual void on_start_confirmed() noexcept {}
  // Runs on the thread whose cancel() settled it. `before` is the word as that call found it.
  virtual void on_cancel(std::uint32_t /*before*/) noexcept {}
  // Adds the futures that it is waiting for now. To `block`, those that a worker may run for it.
  enum class Purpose { cancel, block };
  virtual void list_inputs(Inputs& /*inputs*/, Purpose /*purpose*/) {}
  // For a body that no RunningBody marks.
  virtual bool runs_here() const noexcept { return false; }
  // If it has inputs: where it keeps those, however far up, that its cancellation found running.
  virtual FutureStack* stragglers() noexcept { return nullptr; }

  Atomic<std::uint32_t> word_{2 * one_reference};
  bool has_value_ = false;
  const bool is_coroutine_;

 private:
  friend class FutureStack;
  friend class Frontier;

  class CREWPOOL_HIDDEN Canceller;

  bool settle_once_by(Outcome (*call)(void*), void* store) noexcept;
  std::uint32_t cancel_alone() noexcept;
  void end_cancelling(std::uint32_t references) noexcept;
  // Pairs with the releases in finish() and end_cancelling().
  bool has_any(std::uint32_t flags) const noexcept { return (word_.load(acquire) & flags) != 0; }
  Listener& listener() const noexcept { return *static_cast<Listener*>(listener_.load(relaxed)); }
  void refuse_if_inherited() const;
  void wait_as_worker();
  template <class Done>
  bool sleep_until(Instant deadline, Done done, std::uint32_t flags = slept_on);

  Atomic<bool> consumed_{false};  // relaxed: one thread consumes, and the others only ask
  std::uint8_t fork_generation_;
  // Published by the flag that says it is there. Also the link of FutureStack.
  Atomic<void*> listener_{nullptr};
  Failure* failure_ = nullptr;  // owned
};

}  // namespace crewpool::detail
