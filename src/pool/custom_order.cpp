#include "pool/custom_order.hpp"

#include <crewpool/platform/override.hpp>

#include <mutex>

#include "platform/spin.hpp"
#include "task/task_access.hpp"

namespace crewpool {

namespace {

// A queue that throws destroys its argument. The entry's destructor then saves the task.
struct Rescue {
  const void* entry = nullptr;
  Task* task = nullptr;
};
constinit thread_local Rescue rescue;

}  // namespace

QueuedTask::Entry::~Entry() {
  if (task && rescue.entry == this) *rescue.task = std::move(task);
}

bool QueuedTask::withdrawn() const noexcept {
  const detail::JobRef* job = detail::job_of(entry_->task);
  return job != nullptr && job->is_tombstone();
}

namespace detail {

[[gnu::noinline]] void CustomOrder::push(Task&& task, int priority) {
  QueuedTask queued;
  queued.entry_ = std::make_unique<QueuedTask::Entry>(std::move(task), priority);
  queue_->push(std::move(queued));
}

[[gnu::noinline]] void CustomOrder::try_push(Task& task, int priority) noexcept try {
  QueuedTask queued;
  queued.entry_ = std::make_unique<QueuedTask::Entry>(std::move(task), priority);
  // NOLINTNEXTLINE(bugprone-use-after-move): it is where the task goes back to
  const Override if_it_throws(rescue, {queued.entry_.get(), &task});
  queue_->push(std::move(queued));
} catch (...) {
  // The caller still has the task.
}

[[gnu::noinline]] Task CustomOrder::pop(int& priority) noexcept {
  // Finding nothing means that another thread has removed a task, and is about to account for it.
  for (Backoff backoff;; backoff.pause()) {
    if (take_spare()) return {};
    QueuedTask queued = pop_exempt();
    if (!queued) queued = queue_->pop();
    if (!queued) continue;
    priority = queued.priority();
    return std::move(queued.entry_->task);
  }
}

QueuedTask CustomOrder::pop_exempt() noexcept {
  QueuedTask queued;
  if (!has_exempt_.load(relaxed)) return queued;
  const std::lock_guard lock(mutex_);
  if (exempt_.alone()) return queued;
  queued.entry_.reset(static_cast<QueuedTask::Entry*>(exempt_.next()));
  queued.entry_->unlink();
  has_exempt_.store(!exempt_.alone(), relaxed);
  return queued;
}

Task CustomOrder::evict() noexcept {
  while (QueuedTask queued = queue_->evict()) {
    if (!is_accepted(queued.entry_->task) || queued.withdrawn()) {
      add_spare();
      return std::move(queued.entry_->task);
    }
    const std::lock_guard lock(mutex_);
    exempt_.push_back(*queued.entry_.release());
    has_exempt_.store(true, relaxed);
  }
  return {};
}

void CustomOrder::purge(RemovedJobs& removed_jobs) noexcept {
  try {
    const std::vector<QueuedTask> removed = queue_->remove_withdrawn();
    spares_.fetch_add(removed.size(), relaxed);
    for (const QueuedTask& queued : removed) removed_jobs.leave_queue(queued.entry_->task);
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
