#pragma once

// Futures that a closing pool or scheduler waits for, as long as accepted work is taking them to
// their end. What only a timer, a Promise, a paused pool, a user's executor or the closing thread
// itself could feed is not waited for.
//
// That can change at any time and in any pool, with nobody to say so. So whoever closes asks again
// at intervals, and the futures pay only for joining and leaving a list.

#include <crewpool/future/detail/current_task.hpp>
#include <crewpool/future/detail/pending.hpp>
#include <crewpool/platform/link.hpp>

#include <array>
#include <chrono>
#include <vector>

#include "platform/mutex.hpp"
#include "platform/shard.hpp"

namespace crewpool::detail {

// Thread-safe.
class PendingSet {
 public:
  // While it lives, the tasks that the calling thread is in count as blocked.
  class Closer : Link {
   public:
    explicit Closer(PendingSet& set) noexcept;
    ~Closer();

    // A worker runs what the set needs of its own pool. Returns when to call this again.
    Instant help() noexcept;

   private:
    friend PendingSet;
    PendingSet& set_;
    const CurrentTask* const tasks_;
  };

  struct Outlook {
    bool any_advancing;
    Instant ask_again;
  };
  // To `help` is to run what they need of the calling worker's pool.
  enum class Look { only, help };

  bool empty() noexcept;
  std::vector<Ref<FutureState>> members();
  Outlook look(Look how) noexcept;
  // False if some were still advancing at the deadline.
  bool wait_while_advancing(Instant deadline = never) noexcept;
  void cancel_all() noexcept;

 private:
  friend class Pending;

  struct alignas(false_sharing_range) Shard {
    Mutex mutex;
    Link entries;
  };

  static constexpr std::chrono::milliseconds look_interval{1};

  Outlook search_graph(Look how);
  bool is_blocked(const FutureState& state) noexcept;

  Atomic<bool> ever_used_{false};  // relaxed: a closer is ordered after what it must wait for
  Mutex mutex_;                    // guards closers_
  Link closers_;
  std::array<Shard, shard_count> shards_;
};

}  // namespace crewpool::detail
