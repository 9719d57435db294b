#pragma once

// An object with two kinds of owner. A few hold a shared_ptr. Tasks and timers, which come and go
// by the million on every thread, hold a Ref, and would all fight over that pointer's count.
//
// So Refs are counted in shards, up on one thread's and down on another's, and nobody knows the
// sum. When the last shared_ptr goes, it closes the shards one by one and adds them up. From then
// on a change goes to that total, and the one that makes it zero destroys the object.

#include <crewpool/platform/atomic.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <utility>

#include "platform/shard.hpp"
#include "platform/shared.hpp"

namespace crewpool::detail {

template <class Self>
class Retainable : public std::enable_shared_from_this<Self> {
 public:
  // The caller must be keeping it alive already. A Ref does not keep shared_from_this() working.
  void retain(std::int64_t references = 1) noexcept { change(references); }
  void unref() noexcept { change(-1); }

 protected:
  template <class Made = Self, class... Args>
  static std::shared_ptr<Self> make(Args&&... args) {
    return {static_cast<Self*>(new Made(std::forward<Args>(args)...)),
            [](Retainable* self) { self->add_up(); }, SharedAllocator<Self>()};
  }

 private:
  static constexpr std::int64_t closed = 1;
  static constexpr std::int64_t one = 2;
  static constexpr std::int64_t not_added_up = INT64_MAX / 2;

  struct alignas(false_sharing_range) Shard {
    Atomic<std::int64_t> count{0};
  };

  void change(std::int64_t by) noexcept {
    // Pairs with add_up(), which passes each owner's writes on to the total.
    if (shards_[shard_of_this_thread()].count.fetch_add(by * one, release) & closed) [[unlikely]] {
      change_total(by);
    }
  }

  void add_up() noexcept {
    std::int64_t sum = 0;
    for (Shard& shard : shards_) sum += shard.count.fetch_add(closed, acquire) / one;
    change_total(sum - not_added_up);
  }

  [[gnu::noinline]] void change_total(std::int64_t by) noexcept {
    // Pairs with the other changes, so that the last one follows every use of the object.
    if (total_.fetch_add(by, acq_rel) + by == 0) destroy_(this);
  }

  Atomic<std::int64_t> total_{not_added_up};
  // Through a pointer: the analyzer cannot follow the counts, and would see each change delete it.
  void (*destroy_)(Retainable*) = [](Retainable* self) { delete static_cast<Self*>(self); };
  std::array<Shard, shard_count> shards_;
};

}  // namespace crewpool::detail
