#pragma once

// The crewpool::trace target.

#include <crewpool/platform/hide_macros.hpp>

#include <crewpool/observe/probe.hpp>
#include <crewpool/platform/export.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>

namespace crewpool {

namespace detail {
class Recording;
}

/// How to make a TraceRecorder. A plain value.
struct TraceOptions {
  /// How many events are kept, at about 150 bytes each. Each further one replaces the oldest.
  std::size_t capacity = 65'536;
  /// How often the queue's depth and the thread counts are read. Only a change makes an event.
  Duration sample_every = std::chrono::milliseconds(1);
  /// Paces that reading. Null for the real clock. The times in the trace are always real.
  ManualClock* clock = nullptr;
};

/// Records every task of a pool, from construction until stop(), as Trace Event JSON for Perfetto:
/// a track for each worker, and graphs of the queue's depth and the thread counts.
///
/// Every call is thread-safe, also from the pool's own tasks. The pool may be destroyed first, and
/// may have several recorders. In a recorder inherited through fork(), stop() does nothing,
/// dropped() is 0, and write() throws std::logic_error.
class CREWPOOL_ADDON_API TraceRecorder {
 public:
  /// Throws std::invalid_argument for a bad option, or a pool that is gone or has no `metrics`;
  /// std::bad_alloc if the events do not fit; and std::system_error if it gets no thread.
  explicit TraceRecorder(const Probe& pool, const TraceOptions& options = {});
  ~TraceRecorder();

  TraceRecorder(const TraceRecorder&) = delete;
  TraceRecorder& operator=(const TraceRecorder&) = delete;

  /// Ends the recording, and its cost to the pool. Throws only std::bad_alloc.
  void stop();
  /// Writes what it holds, whether stopped or not. Tasks that had not ended are marked
  /// `unfinished`. A failure to write shows in the stream's state, or as the stream's exception.
  void write(std::ostream& out) const;
  /// How many events have been replaced by newer ones. Never throws.
  std::uint64_t dropped() const noexcept;

 private:
  std::unique_ptr<detail::Recording> recording_;
  Scheduler sampler_;  // last: its job uses the recording
};

}  // namespace crewpool

#include <crewpool/platform/restore_macros.hpp>
