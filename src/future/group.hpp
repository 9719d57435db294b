#pragma once

// The members of a TaskGroup: futures that leave as they finish, and whose first failure cancels
// the rest.
//
// They lie in blocks. A member leaves by counting its block down, and only the last of a block
// takes the lock. The newest block stays open for more, and counts its empty slots as members.
//
// Invariant: while anyone waits, an open block is never the only thing outstanding. So the last
// member to finish always finds out that it is.

#include <crewpool/future/detail/state.hpp>
#include <crewpool/platform/link.hpp>

#include <cstddef>
#include <cstdint>
#include <mutex>

#include "platform/mutex.hpp"

namespace crewpool::detail {

// Thread-safe. It starts with one reference.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): members keep off the lock's line
class Group {
 public:
  void retain() noexcept { references_.fetch_add(1, relaxed); }  // the caller's keeps it alive
  void unref() noexcept;

  // Takes `future` unless it throws. A member that will never have inputs is cheaper to wait for.
  void add(Ref<FutureState>& future, bool may_have_inputs);

  // Cancelling lasts, and applies to later members, until the result is taken.
  void cancel_all() noexcept;
  bool cancelling() const noexcept { return cancelling_.load(relaxed); }

  // May be false although every member has finished.
  bool is_known_empty() noexcept;
  // A worker runs what the members need of its pool.
  void wait_until_empty() noexcept;
  // The first failure, or else whether any was cancelled.
  Result take_result() noexcept;
  // A future of that result, once it is empty.
  Ref<FutureState> join();

 private:
  using Lock = std::unique_lock<Mutex>;
  struct Block;
  class Waiter;
  using Slots = std::uint32_t;  // a bit for each member of a block

  // The caller must not hold the lock.
  void count_result(FutureState& member) noexcept;
  void remove(Block& finished) noexcept;
  void list(FutureState::Inputs& inputs, bool all);
  void cancel_joined(Waiter& join) noexcept;

  // Under the lock. Those that take it may release it meanwhile.
  static Ref<FutureState> next_member(Link& from, Slots Block::* which, Link& to) noexcept;
  bool is_awaited() const noexcept { return threads_waiting_ > 0 || !joins_.alone(); }
  bool close_open_block() noexcept;
  void begin_wait(Lock& lock) noexcept;
  void await_news(Lock& lock) noexcept;
  void spread_news() noexcept;
  Result take_result_locked() noexcept;

  // Called under the lock, but return with it released.
  void end_one(Lock& lock) noexcept;
  void finish_joins(Lock& lock) noexcept;

  Atomic<std::size_t> references_{1};
  Atomic<bool> cancelling_{false};  // relaxed: a hint, which the lock confirms

  alignas(false_sharing_range) Mutex mutex_;  // guards the rest
  std::size_t outstanding_ = 0;  // blocks, and cancellations of a join; together one reference
  Block* open_ = nullptr;
  // Blocks move along these, so that no pass over their members starts again.
  Link untried_;
  Link tried_;  // a waiting worker could not run its members, and never will
  Link cancelled_;
  bool any_has_inputs_ = false;
  Result result_ = Outcome::value;
  std::size_t threads_waiting_ = 0;
  bool worker_waits_ = false;
  Link joins_;
  Link news_;  // what the waiting threads sleep on
};

}  // namespace crewpool::detail
