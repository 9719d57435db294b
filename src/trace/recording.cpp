#include "trace/recording.hpp"

#include <algorithm>
#include <mutex>
#include <new>

#include "observe/readings.hpp"
#include "task/require.hpp"

namespace crewpool::detail {
namespace {

LevelSample sample_of(const PoolStats& stats) {
  return {now(), {stats.queued, stats.threads, stats.active}};
}

}  // namespace

Recording::Recording(const std::shared_ptr<Pool>& pool, std::size_t capacity)
    : pool_(pool), monitor_(pool->shared_monitor()), name_(pool->name()), capacity_(capacity) {
  if (capacity > ring_.max_size()) throw std::bad_alloc();
  ring_.reserve(capacity);
  sample();
  monitor_->add_listener(*this);
}

Recording::~Recording() { stop_listening(); }

// Also when the pool is gone: only the monitor's lock orders this thread after the last span.
void Recording::stop_listening() noexcept {
  if (!inherited()) monitor_->remove_listener(*this);
}

std::shared_ptr<Pool> Recording::live_pool() const noexcept {
  const std::shared_ptr<Pool> pool = pool_.lock();
  return pool && !pool->inherited() ? pool : nullptr;
}

void Recording::on_span(const TaskSpan& span) noexcept {
  const std::lock_guard lock(mutex_);
  if (!stopped_) keep(span);
}

void Recording::keep(const TraceEvent& event) noexcept {
  if (ring_.size() < capacity_) return ring_.push_back(event);
  ring_[dropped_++ % capacity_] = event;
}

bool Recording::sample() {
  const auto pool = live_pool();
  if (!pool) return false;
  const bool is_last = pool->state() == RunState::terminated;
  const LevelSample sample = sample_of(pool->stats());
  const std::lock_guard lock(mutex_);
  if (!stopped_ && std::exchange(last_levels_, sample.levels) != sample.levels) keep(sample);
  return !stopped_ && !is_last;
}

// The task that never ends is often the one that the trace was taken for.
std::vector<TraceEvent> Recording::closing_events() const {
  const auto pool = live_pool();
  if (!pool) return {};
  const PoolSnapshot snapshot = snapshot_of(*pool);
  std::vector<TraceEvent> events{sample_of(snapshot.stats)};
  for (const auto& [worker, task] : snapshot.workers) {
    if (!task) continue;
    events.emplace_back(UnfinishedSpan{{.worker = worker,
                                        .name = TaskName(task->name),
                                        .started = task->started,
                                        .ended = task->started + task->running_for}});
  }
  return events;
}

// The ring is closed first, here and in log(), so that no task shows as both ended and running.
void Recording::stop() {
  if (inherited()) return;
  std::unique_lock lock(mutex_);
  if (std::exchange(stopped_, true)) return;
  lock.unlock();
  stop_listening();
  std::vector<TraceEvent> closing = closing_events();
  lock.lock();
  at_stop_ = std::move(closing);
}

TraceLog Recording::log() {
  if (inherited()) throw_inherited("the trace of pool", name_);
  TraceLog log{name_, began_};
  log.events.reserve(capacity_);
  std::unique_lock lock(mutex_);
  log.dropped = dropped_;
  const auto oldest = ring_.begin() + static_cast<std::ptrdiff_t>(dropped_ % capacity_);
  std::ranges::rotate_copy(ring_, oldest, std::back_inserter(log.events));
  std::vector<TraceEvent> closing = at_stop_;
  const bool goes_on = !stopped_;
  lock.unlock();
  if (goes_on) closing = closing_events();
  log.events.insert(log.events.end(), closing.begin(), closing.end());
  return log;
}

std::uint64_t Recording::dropped() noexcept {
  if (inherited()) return 0;
  const std::lock_guard lock(mutex_);
  return dropped_;
}

}  // namespace crewpool::detail
