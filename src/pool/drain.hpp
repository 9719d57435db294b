#pragma once

#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/duration.hpp>

#include <cstdint>
#include <optional>

#include "future/pending_set.hpp"
#include "platform/mutex.hpp"

namespace crewpool::detail {

struct ShutdownGroup;

// Decides when a pool that is shut down has finished what it accepted. Until then it still admits
// the steps that accepted work feeds. Guarded by the pool's lock, unless it says otherwise.
class Drain {
 public:
  // Thread-safe. The steps that are yet to come, and the async bodies that have yet to end.
  PendingSet& pending() noexcept { return pending_; }
  // Thread-safe. Relaxed: it is only compared, and it is set before the group refuses anything.
  const ShutdownGroup* group() const noexcept { return group_.load(relaxed); }

  void set_group(const ShutdownGroup* group) noexcept { group_.store(group, relaxed); }
  // Whether the pool's running tasks may still submit.
  void accept_children(bool accepts) noexcept { accepts_children_ = accepts; }
  bool accepts_children() const noexcept { return accepts_children_; }

  bool is_over() const noexcept { return is_over_; }
  void end() noexcept { is_over_ = true; }
  void count_admission() noexcept { ++admissions_; }
  std::uint64_t admissions() const noexcept { return admissions_; }

  // Whether an idle worker should stay while others are busy.
  bool needs_every_worker() const noexcept {
    return accepts_children() || admissions_ > 0 || group() != nullptr;
  }

  // For a worker that finds the pool at rest. Returns nothing if it has ended the drain.
  // Otherwise it returns when to ask again, which is long_ago if it has released the lock.
  template <class Lock>
  std::optional<Instant> try_end(Lock& lock) noexcept {
    if (group() != nullptr) return never;
    if (pending_.empty()) {
      end();
      return std::nullopt;
    }
    if (now() < next_look_) return next_look_;
    next_look_ = never;  // one worker looks for all
    const std::uint64_t before = admissions_;
    const PendingSet::Outlook outlook = [&] {
      const Unlocked unlocked(lock);
      return pending_.look(PendingSet::Look::only);
    }();
    next_look_ = outlook.ask_again;
    // A step leaves the set only once it has been admitted, so the look or the count saw it.
    if (outlook.any_advancing || admissions_ != before || group() != nullptr) return long_ago;
    end();
    return std::nullopt;
  }

 private:
  bool accepts_children_ = false;
  bool is_over_ = false;
  std::uint64_t admissions_ = 0;
  Instant next_look_ = long_ago;
  Atomic<const ShutdownGroup*> group_{nullptr};
  PendingSet pending_;
};

}  // namespace crewpool::detail
