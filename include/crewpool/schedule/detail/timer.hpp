#pragma once

#include <crewpool/future/detail/job.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/schedule/detail/timer_node.hpp>
#include <crewpool/schedule/options.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace crewpool::detail {

class Timetable;

// A scheduled job: its future's state, its body and its place in time, in one allocation.
class CREWPOOL_API Timer : public Job, public TimerNode, public RecycledInBulk {
 public:
  using RecycledInBulk::operator new;
  using RecycledInBulk::operator delete;

  // Where the timer is. The timetable holds a reference to it unless it is finished or withdrawn.
  //
  //   [unsorted ->] armed -> ready -> dispatched -> running -> finished, or armed if it repeats
  //
  // The first four can also go back to the start, when moved, or on to withdrawn. Every change is
  // made under the timetable's lock, with two exceptions. An unsorted timer needs only its inbox's.
  // A worker starts and ends a run with none, so `dispatched` is left by compare-and-swap.
  enum class Phase : std::uint8_t {
    unsorted,
    armed,
    ready,
    dispatched,
    running,
    finished,
    withdrawn,
    abandoned  // a timeout that its inbox has yet to free
  };

  enum class Request : std::uint8_t { extra, instead };
  // Sleeps and timeouts need no worker: the dispatcher runs them, so they skip `dispatched`.
  enum class Purpose : std::uint8_t { job, series, sleep, timeout };

  static Timer& of(Link* link) noexcept { return static_cast<Timer&>(TimerNode::of(link)); }
  static Timer& pop_front(Link& list) noexcept {
    return static_cast<Timer&>(TimerNode::pop_front(list));
  }

  Timetable& timetable() const noexcept { return *timetable_; }
  // Relaxed: each caller holds the lock that orders it, or takes it as a hint.
  Phase phase() const noexcept { return phase_.load(relaxed); }
  ClockKind clock() const noexcept { return clock_; }
  Ticks lateness() const noexcept;
  virtual Purpose purpose() const noexcept { return Purpose::job; }
  bool repeats() const noexcept { return purpose() == Purpose::series; }
  bool needs_worker() const noexcept { return purpose() <= Purpose::series; }
  bool is_timeout() const noexcept { return purpose() == Purpose::timeout; }
  virtual std::string_view name() const noexcept { return {}; }
  virtual JobCounts counts() const noexcept;

 protected:
  Timer() = default;
  ~Timer() override;

  // One of these follows each change to `running`, and hands the timer back to the timetable.
  virtual void run(Ref<Timer> self) noexcept;
  virtual void miss_run() noexcept;

  // Under the timetable's lock. A user wants the next run at `time`, as an extra one or instead of
  // the one planned. `busy` means that a run is under way. False if that cannot be.
  virtual bool accept(Request request, Deadline time, bool busy) noexcept;

  // Under the timetable's lock, before a run starts. A canceller takes that lock before the body.
  virtual Context context() noexcept { return wrapper_context(); }

  static constexpr JobCounts one_run{.runs = 1, .failures = 0, .misses = 0};

  PendingSet* on_async() noexcept override;
  void on_result(Result& result) noexcept override;
  bool is_advancing() noexcept override;
  std::optional<WallInstant> scheduled_for() const noexcept override;
  bool withdraw() noexcept override;
  bool help() override;

  void set_due(Deadline time) noexcept {
    clock_ = time.clock;
    due = time.ticks;
  }

 private:
  friend class Timetable;
  friend class Dispatcher;
  friend class DueRun;
  friend class Inboxes;
  friend class TimerQueue;

  bool leave_dispatched(Phase next) noexcept;
  void refuse() noexcept;
  void count_run() noexcept;

  // These three fill the gap at the end of TimerNode: a million pending timers is a usual load.
  ClockKind clock_ = ClockKind::steady;
  Atomic<Phase> phase_{Phase::withdrawn};
  std::uint8_t shard_ = 0;
  Timetable* timetable_ = nullptr;  // it holds a reference, since handles outlive the scheduler
};

class NamedTimer : public Timer {
 public:
  std::string_view name() const noexcept final { return name_; }

 protected:
  explicit NamedTimer(std::string name) : name_(std::move(name)) {}

 private:
  const std::string name_;
};

}  // namespace crewpool::detail
