#pragma once

// What a future shares with the work behind it. state_word.hpp has its states.
//
// Futures form a graph: each lists the inputs that it is waiting for. A cancellation travels along
// those edges, a waiting worker follows them to tasks that it can run, and a closing pool follows
// them to learn whether a step will ever come.

#include <crewpool/future/detail/listener.hpp>
#include <crewpool/future/detail/result.hpp>
#include <crewpool/future/detail/state_word.hpp>
#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/duration.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/platform/recycler.hpp>
#include <crewpool/task/detail/ref.hpp>
#include <crewpool/task/errors.hpp>

#include <cstdint>
#include <optional>
#include <utility>

namespace crewpool::detail {

class ExecutorHooks;

class CREWPOOL_API FutureState : public Recycled {
 public:
  // Receives the inputs that a future is waiting for.
  class Inputs {
   public:
    virtual void add(Ref<FutureState> input, Event awaited) = 0;
    // For an input that other futures list too, and that may close a cycle.
    virtual void add_shared(Ref<FutureState> input, Event awaited) = 0;

   protected:
    ~Inputs() = default;
  };

  // What begin_stop() passes to end_stop().
  struct Stop {
    StateWord before;
    std::uint32_t references;  // to give up; none if the future had settled already
  };

  FutureState(const FutureState&) = delete;
  FutureState& operator=(const FutureState&) = delete;

  // Relaxed: the caller's own reference keeps it alive.
  void retain() noexcept { word_.fetch_add(StateWord::one_reference, relaxed); }
  void unref() noexcept;

  // Pairs with the release in update().
  StateWord word() const noexcept { return StateWord(word_.load(acquire)); }
  Outcome outcome() const noexcept { return word().outcome(); }
  bool settled() const noexcept { return !word().pending(); }
  bool finished() const noexcept { return word().finished(); }
  // True while it has timed out, but its work may still be using what its reader has lent it.
  bool holds_reader() const noexcept {
    const StateWord now = word();
    return now.outcome() == Outcome::failed && !now.finished() && borrows_from_reader();
  }
  bool is_step() const noexcept { return kind_ == Kind::step; }
  bool is_coroutine() const noexcept { return kind_ == Kind::coroutine; }

  // ---- For the owner of the work ----

  // True if the caller now owns the work.
  bool start() noexcept;
  // Lets the work be started again. False if the future has been stopped meanwhile.
  bool suspend() noexcept;
  // True if this call settled the future. If a stop came first, the result is discarded.
  bool settle(Result&& result) noexcept { return conclude(result, Stage::running); }
  // The same, and ends the work. Gives up a reference.
  bool finish(Result&& result) noexcept { return conclude(result, Stage::done); }
  // Finishes it as `forwarded` if its listener accepts that, and keeps the reference.
  bool try_forward() noexcept;
  // finish() in two halves, for work that has no body and has stored its value. The first runs no
  // user code, and returns the word as it was. If that was pending, announce_value() must follow.
  StateWord try_settle_with_value() noexcept;
  void announce_value(StateWord before) noexcept;
  // Both halves at once, for a future that no other thread knows yet.
  void finish_unshared() noexcept {
    word_.store(StateWord(word_.load(relaxed)).settle(Outcome::value).end().released(1).bits(),
                relaxed);
  }
  // Records that the body takes a stop token, and so does its own stopping.
  void leave_stopping_to_body() noexcept;
  // For catch (...) around a body. The exception is not reported if the body was asked to stop.
  Result result_of_throw() const noexcept;

  // ---- For anyone ----

  // Settles it ahead of its work, and cancels what that is waiting for. True if this call settled
  // it, which takes the result. It needs no memory, and constant stack.
  bool stop(Result& result) noexcept;
  bool cancel() noexcept;
  // stop() in two halves, of which only the second runs user code.
  Stop begin_stop(Result& result) noexcept;
  void end_stop(Stop stop) noexcept;

  // False, with nothing done, if the event that `role` waits for has come.
  bool try_listen(Listener& listener, Listener::Role role, std::uint32_t flags = 0) noexcept;
  // The same, but notifies the listener at once in that case.
  void listen(Listener& listener, Listener::Role role) noexcept;
  // For a watcher or a blocked wait.
  void attach(Listener& listener, Listener::Role role) noexcept;
  // False if the listener has been notified, or is about to be.
  bool detach(Listener& listener) noexcept;
  // Call it when the future's inputs have changed, or a worker could now run its task.
  void notify_watchers() noexcept;

  // The word that a thread can sleep on until the next settle() or end.
  const Atomic<std::uint32_t>& prepare_to_sleep(std::uint32_t& expected) noexcept;
  // Throws std::logic_error if the future was made before a fork().
  void refuse_if_inherited() const;
  // Starts to fetch its newest listener, which another core may have written.
  void prefetch_listener() const noexcept;

  // ---- For its reader, once it has settled ----

  // These give the address of the value, or throw. After consume(), both refuse.
  void* read();
  void* consume();
  bool consumed() const noexcept { return consumed_.load(relaxed); }
  // For an outcome other than a value. The first moves the failure out, and the second copies it.
  Result take_result() noexcept;
  Result copy_result() noexcept;
  // After `forwarded`: the future that will bring the result.
  virtual Ref<FutureState> take_successor() noexcept { return {}; }
  virtual void drop_value() noexcept = 0;
  // A channel's item that is dropped unread goes back to the future that lent it. See holding.hpp.
  virtual Ref<FutureState> lender() noexcept { return {}; }
  virtual void take_back(void* /*value*/) noexcept {}

  // Tells a coroutine that the call which started it has returned. See coroutine_state.hpp.
  void confirm_start() noexcept {
    if (is_coroutine()) on_start_confirmed();
  }

  // ---- The graph ----

  virtual void list_inputs(Inputs& /*inputs*/) {}
  // False if it can settle without some of them.
  virtual bool needs_every_input() const noexcept { return true; }
  // As ExecutorHooks::waits_for(), for its own job.
  virtual bool is_queued_behind(const FutureState* /*holder*/) noexcept { return false; }
  // A future that its body is blocked on, if any. With `besides`, another that is still pending.
  enum class Waits { any, cancellable };
  Ref<FutureState> blocked_on(Waits which, const FutureState* besides = nullptr) noexcept;
  // The input that a stop goes on to. A future with several cancels them in on_stop().
  virtual Ref<FutureState> input_to_cancel() noexcept { return {}; }
  // Runs its task here, if that is queued in the calling worker's own pool.
  virtual bool help() { return false; }
  bool try_help() { return word().allows_help() && help(); }
  // For a future that lists no input: whether accepted work is taking it to its end.
  virtual bool is_advancing() noexcept { return !word().ready(); }
  // Whether it can only get a value from a task of `executor`.
  virtual bool completes_on(const ExecutorHooks& /*executor*/) const noexcept { return false; }
  // The priority of its task in a custom queue, which its continuations inherit.
  virtual int priority() const noexcept { return 0; }
  virtual std::optional<WallInstant> scheduled_for() const noexcept { return std::nullopt; }

 protected:
  enum class Kind : std::uint8_t { plain, step, coroutine };

  explicit FutureState(Stage stage = Stage::ready, Kind kind = Kind::plain) noexcept;
  virtual ~FutureState();

  // Applies `change` if `allowed`. Returns the word as it found it.
  template <class Allowed, class Change>
  [[gnu::always_inline]] StateWord update(Allowed allowed, Change change) noexcept {
    // Every transition both publishes its author's writes and receives those before it.
    std::uint32_t bits = word().bits();
    while (allowed(StateWord(bits)) &&
           !word_.compare_exchange_weak(bits, change(StateWord(bits)).bits(), acq_rel, acquire)) {
    }
    return StateWord(bits);
  }

  virtual void* value_address() noexcept = 0;
  virtual void on_start_confirmed() noexcept {}
  // True for work that cannot own what it uses, such as a read into its caller's buffer.
  virtual bool borrows_from_reader() const noexcept { return false; }
  // Comes first in a stop, and runs no user code. True if it leaves a reference to give up.
  virtual bool withdraw() noexcept { return false; }
  // Destroys the body if `before` was ready, and otherwise asks it to stop.
  virtual void on_stop(StateWord /*before*/) noexcept {}
  // Whether a failure that lost to a stop goes to on_error. Not if its sender is told that it lost.
  virtual bool reports_late_failure() const noexcept { return true; }
  // finish(), which a step puts off until its input has finished.
  virtual void end(Result&& result) noexcept { finish(std::move(result)); }

  Atomic<std::uint32_t> word_;
  bool has_value_ = false;

 private:
  friend class LastReferences;

  bool conclude(Result& result, Stage next) noexcept;
  void publish_failure(Result& result) noexcept;
  Failure* failure() const noexcept;
  void* consume_failure();
  Ref<FutureState> stop_work(Stop stop) noexcept;
  void leave_stop(Stop stop) noexcept;
  void notify(StateWord before) noexcept;

  const Kind kind_;
  Atomic<bool> consumed_{false};  // relaxed: one thread consumes, and the others only ask
  std::uint8_t origin_;
  LockedWord listeners_;
  Atomic<Failure*> failure_{nullptr};  // owned
};

}  // namespace crewpool::detail
