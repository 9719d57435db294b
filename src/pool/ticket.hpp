#pragma once

// How a name and a time travel through the queue with a task, which has no byte to spare.
//
// A ticket is a copy of the task's table of operations with those two appended, and the task points
// at it instead of at the original. So the task is still a job, or accepted work, to all who look;
// wrapping it in another task would hide that. The task does not own its ticket: whatever takes a
// task out of the queue must call Ticket::take() before the task is destroyed or leaves the pool.

#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/duration.hpp>
#include <crewpool/task/recycler.hpp>

#include <array>
#include <memory>
#include <string_view>

#include "pool/task_name.hpp"
#include "task/task_access.hpp"

namespace crewpool::detail {

class Ticket : TaskOps, public Recycled {
 public:
  struct Release {
    void operator()(const Ticket* ticket) const noexcept {
      if (!ticket->is_shared_) delete ticket;
    }
  };
  using Pointer = std::unique_ptr<const Ticket, Release>;

  // Makes the task as it was before it got its ticket. Null if it has none.
  static Pointer take(Task& task) noexcept {
    const TaskOps*& ops = TaskAccess::ops(task);
    if (ops == nullptr || !ops->is_ticket) return nullptr;
    Pointer ticket(static_cast<const Ticket*>(ops));
    ops = ticket->original_;
    return ticket;
  }

  const TaskName& name() const noexcept { return name_; }
  Instant queued_at() const noexcept { return queued_at_; }

 private:
  friend class TicketOffice;

  Ticket(const TaskOps& original, std::string_view name, Instant queued_at) noexcept
      : TaskOps(original), original_(&original), queued_at_(queued_at), name_(name) {
    is_ticket = true;
  }

  const TaskOps* original_;
  Instant queued_at_;
  TaskName name_;
  bool is_shared_ = false;
};

// Issues a pool's tickets, and outlives them. Thread-safe.
//
// The tasks of a flood mostly have one type, one name and no time, and so can share a ticket. The
// first to hash to a place keeps it for good, which spares counting its users.
class TicketOffice {
 public:
  ~TicketOffice();

  // Without the memory for a ticket, the task goes without.
  void issue(Task& task, std::string_view name, Instant queued_at) noexcept;

 private:
  const Ticket* shared_ticket(const TaskOps& ops, std::string_view name);

  std::array<Atomic<const Ticket*>, 128> shared_{};
};

}  // namespace crewpool::detail
