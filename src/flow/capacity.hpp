#pragma once

// How many tasks may wait in an executor on top of a pool, and the submitters that wait for room.
// They wait as a pool's do, and take part in its detection of cycles.
//
// Submitters count the slots that they take under the executor's lock. Workers count those that
// they free on a cache line of their own, which submitters read only when it looks full.

#include <crewpool/flow/serial_executor.hpp>

#include <cstdint>
#include <mutex>

#include "platform/wait_list.hpp"
#include "pool/pool.hpp"

namespace crewpool::detail {

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): see above
class Capacity {
 public:
  // Throws std::invalid_argument.
  Capacity(Mutex& mutex, Pool& pool, const SerialOptions& options);

  bool blocks() const noexcept { return blocks_; }

  // ---- Under the executor's lock ----

  bool has_room() noexcept;
  // Whether or not it has room.
  void take_slot() noexcept;
  std::int64_t taken() const noexcept;

  // ---- Without it ----

  // Takes a slot, once there is one. False if the pool is stopped, so that there may never be.
  bool await_slot();
  void free_slot() noexcept;

 private:
  static constexpr std::int64_t someone_waits = 1;
  static constexpr std::int64_t one_slot = 2;

  std::int64_t freed() const noexcept { return freed_.load(relaxed) / one_slot; }

  Mutex& mutex_;
  Pool& pool_;
  const std::int64_t limit_;
  const bool blocks_;

  // Both sides write it, so one of them sees the other. Relaxed: it guards no data.
  alignas(false_sharing_range) Atomic<std::int64_t> freed_{0};

  // Held by the one submitter that watches for room. Hundreds would take the workers' CPU.
  alignas(false_sharing_range) Mutex first_in_line_;
  std::int64_t ever_taken_ CREWPOOL_GUARDED_BY(mutex_) = 0;
  std::int64_t known_freed_ CREWPOOL_GUARDED_BY(mutex_) = 0;
  WaitList blocked_ CREWPOOL_GUARDED_BY(mutex_);
};

}  // namespace crewpool::detail
