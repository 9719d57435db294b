#pragma once

// The newest events of one pool, in a ring that all its workers share. Rings of their own would
// spare them a lock, but then memory would grow with the threads, and each track would begin at a
// different time.

#include <memory>
#include <optional>
#include <vector>

#include "platform/origin.hpp"
#include "pool/pool.hpp"
#include "trace/trace_log.hpp"

namespace crewpool::detail {

// Thread-safe.
class Recording final : SpanListener {
 public:
  // The pool has metrics.
  Recording(const std::shared_ptr<Pool>& pool, std::size_t capacity);
  ~Recording();

  // False once there is nothing more to record.
  bool sample();
  void stop();
  TraceLog log();
  std::uint64_t dropped() noexcept;

 private:
  void on_span(const TaskSpan& span) noexcept override;
  void keep(const TraceEvent& event) noexcept;
  std::shared_ptr<Pool> live_pool() const noexcept;
  std::vector<TraceEvent> closing_events() const;
  void stop_listening() noexcept;
  // After a fork, a thread that no longer exists may hold the lock, with an event half written.
  bool inherited() const noexcept { return Origin::is_inherited(origin_); }

  const std::uint8_t origin_ = Origin::current();
  const std::weak_ptr<Pool> pool_;
  const std::shared_ptr<Monitor> monitor_;
  const std::string name_;
  const Instant began_ = now();
  const std::size_t capacity_;

  // Guarded by mutex_, which workers take inside the monitor's lock on its listeners.
  Mutex mutex_;
  std::vector<TraceEvent> ring_;
  std::uint64_t dropped_ = 0;  // so the oldest event is at this index, modulo the capacity
  std::optional<PoolLevels> last_levels_;
  bool stopped_ = false;
  std::vector<TraceEvent> at_stop_;
};

}  // namespace crewpool::detail
