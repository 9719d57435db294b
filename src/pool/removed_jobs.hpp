#pragma once

#include "future/job_of.hpp"
#include "future/last_references.hpp"
#include "pool/task_label.hpp"
#include "task/task_access.hpp"

namespace crewpool::detail {

// What the tombstones of a sweep still owned. One may be the last owner of a result or of an unread
// error, whose destructor or on_error may call the pool. So this must outlast the sweep, the lock,
// and any slot that its thread has yet to fill.
class RemovedJobs {
 public:
  // Takes a task off its pool's accounts, unrun. False if it is empty or a tombstone.
  bool leave_queue(Task& entry) noexcept {
    TaskLabel::detach(entry);
    JobRef* job = job_of(entry);
    if (job == nullptr) return static_cast<bool>(entry);
    if (job->try_leave_queue(JobRef::Next::keep)) return true;
    jobs_.give_up(job->job());
    job->detach();
    return false;
  }

 private:
  LastReferences jobs_;
};

}  // namespace crewpool::detail
