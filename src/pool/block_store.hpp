#pragma once

#include <crewpool/platform/atomic.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

#include "platform/mutex.hpp"
#include "pool/block_size.hpp"
#include "pool/slot.hpp"

namespace crewpool::detail {

// A stretch of the queue: 32 KiB, header included.
struct Block {
  static constexpr std::uint32_t size = slots_in_block;

  std::uint64_t number = 0;  // blocks before it since the pool began
  Block* next = nullptr;
  Block* previous = nullptr;
  // Its slots not yet reported as read, plus one until the head has moved on to the next block.
  Atomic<std::uint32_t> unread{0};
  bool on_heap = false;
  std::array<Slot, size> slots;
};

// Keeps emptied blocks for reuse, since a page fault costs as much as a hundred tasks. Thread-safe.
class BlockStore {
 public:
  BlockStore() = default;
  BlockStore(const BlockStore&) = delete;
  BlockStore& operator=(const BlockStore&) = delete;
  ~BlockStore() { shrink_to(0); }

  // A block of empty slots, to follow `previous`. Throws std::bad_alloc.
  Block* take(Block* previous);
  // Reports slots as read. The last report recycles the block.
  void done_with(Block& block, std::uint32_t slots) noexcept;
  static void destroy(Block* block) noexcept;

  bool has_surplus() const noexcept { return count_.load(relaxed) > kept_at_rest; }  // a hint
  void free_surplus() noexcept { shrink_to(kept_at_rest); }

 private:
  static constexpr std::size_t kept_at_rest = 1;
  static constexpr std::size_t kept_at_work = 130;  // a queue of the default capacity

  static Block* create(bool on_heap);
  Block* pop_beyond(std::size_t kept) noexcept;
  void shrink_to(std::size_t kept) noexcept;

  Mutex mutex_;
  Block* spares_ = nullptr;
  Atomic<std::size_t> count_{0};  // written under the mutex
};

}  // namespace crewpool::detail
