#pragma once

// The strands of one executor. A strand is the waiting tasks of one key, and exists only while it
// has some. It then has one turn, which is either in the pool's queue or being taken by a worker,
// so its tasks never overlap.
//
// A task that returns a future holds the strand until that settles. Meanwhile only its own steps
// run, and with none to run the strand is parked: it has no turn.
//
// With a limit there are up to so many strands, which take their tasks one at a time from one
// backlog, and keys mean nothing.

#include <crewpool/future/detail/state.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "flow/task_list.hpp"

namespace crewpool::detail {

class StrandHooks;

struct Strand {
  using Awaited = std::vector<Ref<FutureState>>;

  TaskList& runnable() noexcept { return holder != nullptr ? steps : waiting; }

  std::size_t key = 0;
  TaskList waiting;
  TaskList steps;  // the holder's
  FutureState* holder = nullptr;
  StrandHooks* held_through = nullptr;
  bool parked = false;
  std::size_t reserved = 0;  // tasks that are being built, which its turn waits for
  std::uint64_t turn = 0;    // the number of the turn that is in the pool's queue; 0 while it runs
  Awaited awaited;           // jobs that workers wait for but could not run; those may be asleep
};

// Not thread-safe, apart from is_limited().
class StrandTable {
 public:
  explicit StrandTable(std::optional<std::size_t> limit) noexcept
      : is_limited_(limit.has_value()), limit_(limit.value_or(1)) {}

  bool is_limited() const noexcept { return is_limited_; }
  std::size_t limit() const noexcept { return limit_; }
  void set_limit(std::size_t limit) noexcept { limit_ = limit; }
  std::size_t size() const noexcept { return strands_.size(); }
  // Whether the tasks of a key have only one strand that could run them.
  bool is_serial() const noexcept { return limit_ == 1 && (!is_limited_ || size() <= 1); }

  // Where the tasks of `key` wait, and whether that is a new strand. Throws std::bad_alloc.
  std::pair<Strand*, bool> source_for(std::size_t key);
  Strand& source_of(Strand& strand) noexcept { return is_limited_ ? backlog_ : strand; }
  // With a limit, one more strand. Throws std::bad_alloc.
  Strand& open();
  Strand& at(std::size_t key) noexcept { return strands_.find(key)->second; }
  // With a limit of one, that strand is there for every key.
  Strand* find(std::size_t key) noexcept;
  // As source_for(), but null instead of a new strand.
  Strand* find_source(std::size_t key) noexcept { return is_limited_ ? &backlog_ : find(key); }
  // The caller must drop the result without its lock.
  Strand::Awaited erase(Strand& strand) noexcept;

  // Whether `strand` is ready for a task from its source.
  bool may_take(const Strand& strand) const noexcept;

  std::uint64_t new_turn(Strand& strand) noexcept { return strand.turn = ++turns_; }
  // Null if that turn is stale, since a waiting worker has taken it out of order.
  Strand* claim_turn(std::size_t key, std::uint64_t number) noexcept;
  // Any turn that brings the tasks of `key` nearer.
  Strand* claim_turn_for(std::size_t key) noexcept;

  // The holders that keep a task of `key` waiting. None if `through` is its holder's own hooks.
  std::vector<Ref<FutureState>> holders(std::size_t key, const StrandHooks& through);

  void move_tombstones_to(TaskList& dead) noexcept;

 private:
  std::pair<Strand*, bool> emplace(std::size_t key);

  const bool is_limited_;
  std::size_t limit_;
  std::unordered_map<std::size_t, Strand, std::hash<std::size_t>, std::equal_to<>,
                     RecyclingAllocator<std::pair<const std::size_t, Strand>>>
      strands_;
  Strand backlog_;
  std::size_t last_key_ = 0;
  std::uint64_t turns_ = 0;
};

}  // namespace crewpool::detail
