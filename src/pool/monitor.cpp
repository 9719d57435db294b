#include "pool/monitor.hpp"

#include <array>
#include <mutex>

#include "platform/os.hpp"

namespace crewpool::detail {

void LiveTimings::add(const LiveTimings& other) noexcept {
  queue_wait.add(other.queue_wait);
  run_time.add(other.run_time);
  timer_lateness.add(other.timer_lateness);
  waits_timed.add(other.waits_timed.read());
}

std::uint64_t Monitor::next_id() noexcept {
  static constinit Atomic<std::uint64_t> last{0};
  return last.fetch_add(1, relaxed) + 1;  // only uniqueness matters
}

// Each thread has an allowance for each pool and tick. Counting alone would not notice a flood end.
bool Monitor::wants_wait_timed() noexcept {
  constexpr std::uint64_t allowance = 64;
  constexpr std::uint64_t then_one_in = 16;
  struct Spent {
    std::uint64_t monitor;
    std::int64_t tick;
    std::uint64_t tasks;
  };
  static constinit thread_local std::array<Spent, 8> by_monitor{};

  Spent& spent = by_monitor[id_ % by_monitor.size()];
  const std::int64_t tick = os::coarse_tick();
  if (spent.monitor != id_ || spent.tick != tick) spent = {id_, tick, 0};
  ++spent.tasks;
  return spent.tasks <= allowance || spent.tasks % then_one_in == 0;
}

void Monitor::add_worker(Link& worker) noexcept {
  const std::lock_guard lock(mutex_);
  workers_.push_back(worker);
}

void Monitor::retire(Link& worker, const LiveTimings& timings) noexcept {
  const std::lock_guard lock(mutex_);
  worker.unlink();
  retired_.add(timings);
}

void Monitor::add_listener(SpanListener& listener) noexcept {
  const std::lock_guard lock(listeners_mutex_);
  listeners_.push_back(listener);
  has_listeners_.store(true, relaxed);
}

void Monitor::remove_listener(SpanListener& listener) noexcept {
  const std::lock_guard lock(listeners_mutex_);
  listener.unlink();
  has_listeners_.store(!listeners_.alone(), relaxed);
}

void Monitor::tell_listeners(const TaskSpan& span) noexcept {
  const std::lock_guard lock(listeners_mutex_);
  for (Link* link = listeners_.next(); link != &listeners_; link = link->next()) {
    static_cast<SpanListener*>(link)->on_span(span);
  }
}

}  // namespace crewpool::detail
