#include "pool/custom_order.hpp"

#include "platform/spin.hpp"
#include "pool/ticket.hpp"
#include "task/task_access.hpp"

namespace crewpool {

QueuedTask::Entry::~Entry() { detail::Ticket::take(task); }

bool QueuedTask::withdrawn() const noexcept {
  const detail::JobRef* job = detail::job_of(entry_->task);
  return job != nullptr && job->is_tombstone();
}

namespace detail {

[[gnu::noinline]] void CustomOrder::push(Task&& task, int priority) {
  QueuedTask queued;
  // NOLINTNEXTLINE(modernize-make-unique): that cannot initialise an aggregate everywhere yet
  queued.entry_.reset(new QueuedTask::Entry{{}, std::move(task), priority});
  queue_->push(std::move(queued));
}

[[gnu::noinline]] Task CustomOrder::redeem() noexcept {
  // Finding neither means that another thread has removed a task and is about to add its spare.
  for (Backoff backoff;; backoff.pause()) {
    if (take_spare()) return {};
    if (const QueuedTask queued = queue_->pop()) return std::move(queued.entry_->task);
  }
}

Task CustomOrder::evict() noexcept {
  const QueuedTask queued = queue_->evict();
  if (!queued) return {};
  add_spare();
  return std::move(queued.entry_->task);
}

void CustomOrder::purge(Remains& remains) noexcept {
  try {
    const std::vector<QueuedTask> removed = queue_->remove_withdrawn();
    spares_.fetch_add(removed.size(), relaxed);
    for (const QueuedTask& queued : removed) remains.leave_queue(queued.entry_->task);
  } catch (...) {
    // They stay where they are, and workers skip them in their turn.
  }
}

bool CustomOrder::take_spare() noexcept {
  std::size_t spares = spares_.load(relaxed);
  while (spares > 0 && !spares_.compare_exchange_weak(spares, spares - 1, relaxed)) {
  }
  return spares > 0;
}

}  // namespace detail
}  // namespace crewpool
