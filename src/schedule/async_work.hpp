#pragma once

// The work that a scheduler has set off and no longer holds a timer for. It does not terminate
// while any of that is advancing.

#include <crewpool/platform/override.hpp>

#include <array>
#include <memory>
#include <utility>

#include "future/pending_set.hpp"
#include "platform/shared.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

// Thread-safe.
class AsyncWork {
 public:
  // Runs that are waiting for the future that they returned.
  PendingSet& runs() noexcept { return runs_; }
  // Coroutines that were woken inside a Scope. They may be about to use the scheduler.
  PendingSet& woken() noexcept { return *woken_; }
  std::array<PendingSet*, 2> both() noexcept { return {woken_.get(), &runs_}; }

  // Marks a thread on which the scheduler's progress depends, while it may run user code. That code
  // can destroy the scheduler, and must then not wait for it.
  class Scope {
   public:
    explicit Scope(const AsyncWork& work) noexcept
        : work_(&work),
          outer_(std::exchange(innermost, this)),
          waking_(this_thread.woken, &work.woken_) {}
    ~Scope() { innermost = outer_; }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    friend AsyncWork;
    static inline constinit thread_local const Scope* innermost = nullptr;
    const AsyncWork* work_;
    const Scope* outer_;
    const Override<const std::shared_ptr<PendingSet>*> waking_;
  };

  bool is_in_scope() const noexcept {
    for (const Scope* scope = Scope::innermost; scope != nullptr; scope = scope->outer_) {
      if (scope->work_ == this) return true;
    }
    return false;
  }

 private:
  PendingSet runs_;
  const std::shared_ptr<PendingSet> woken_ = make_shared_object<PendingSet>();
};

}  // namespace crewpool::detail
