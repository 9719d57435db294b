#include "pool/block_store.hpp"

#include <mutex>
#include <new>

#include "platform/os.hpp"

namespace crewpool::detail {

Block* BlockStore::take(Block* previous) {
  Block* block = pop_beyond(0);
  if (block == nullptr) block = create(/*on_heap=*/previous == nullptr);
  block->number = previous != nullptr ? previous->number + 1 : 0;
  block->next = nullptr;
  block->previous = previous;
  block->unread.store(Block::size + 1, relaxed);  // published with the tail that points here
  return block;
}

void BlockStore::done_with(Block& block, std::uint32_t slots) noexcept {
  // Pairs with the other reports, so that the last one follows every read of the block.
  if (block.unread.fetch_sub(slots, acq_rel) != slots) return;
  {
    const std::lock_guard lock(mutex_);
    if (const std::size_t count = count_.load(relaxed); count < kept_at_work) {
      block.next = std::exchange(spares_, &block);
      count_.store(count + 1, relaxed);
      return;
    }
  }
  destroy(&block);
}

// Pages can be given back after a spike, but cost a short-lived pool more than its threads do.
Block* BlockStore::create(bool on_heap) {
  Block* block = on_heap ? new Block : ::new (os::allocate_pages(sizeof(Block))) Block;
  block->on_heap = on_heap;
  return block;
}

void BlockStore::destroy(Block* block) noexcept {
  if (block->on_heap) return delete block;
  block->~Block();
  os::free_pages(block, sizeof(Block));
}

Block* BlockStore::pop_beyond(std::size_t kept) noexcept {
  const std::lock_guard lock(mutex_);
  const std::size_t count = count_.load(relaxed);
  if (count <= kept) return nullptr;
  count_.store(count - 1, relaxed);
  return std::exchange(spares_, spares_->next);
}

void BlockStore::shrink_to(std::size_t kept) noexcept {
  while (Block* block = pop_beyond(kept)) destroy(block);
}

}  // namespace crewpool::detail
