#include <crewpool/task/errors.hpp>
#include <crewpool/trace.hpp>

#include "observe/core_thread.hpp"
#include "observe/readings.hpp"
#include "task/require.hpp"
#include "trace/recording.hpp"

namespace crewpool {
namespace {

std::unique_ptr<detail::Recording> start_recording(const Probe& probe,
                                                   const TraceOptions& options) {
  using detail::throw_invalid;
  if (options.capacity == 0) throw_invalid("capacity", "0", "a trace needs at least 1");
  detail::require_positive("sample_every", options.sample_every);
  const auto pool = detail::ProbeAccess::pool(probe);
  if (!pool) throw_invalid("the pool", "gone", "a trace needs one");
  if (!pool->monitor()) throw_invalid("PoolOptions::metrics", "false", "a trace needs it");
  return std::make_unique<detail::Recording>(pool, options.capacity);
}

}  // namespace

TraceRecorder::TraceRecorder(const Probe& pool, const TraceOptions& options)
    : recording_(start_recording(pool, options)),
      sampler_(SchedulerOptions{.clock = options.clock, .name = "trace"}) {
  detail::prestart_core_thread(sampler_);
  sampler_.schedule_at_fixed_rate(options.sample_every, options.sample_every, [this] {
    if (!recording_->sample()) throw Cancelled("crewpool: the trace is over");  // ends the job
  });
}

TraceRecorder::~TraceRecorder() = default;

void TraceRecorder::stop() { recording_->stop(); }
void TraceRecorder::write(std::ostream& out) const { detail::write_json(recording_->log(), out); }
std::uint64_t TraceRecorder::dropped() const noexcept { return recording_->dropped(); }

}  // namespace crewpool
