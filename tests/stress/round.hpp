#pragma once

// A round gives one pool random options, lets several threads loose on it with random operations,
// ends it in a random way, and audits the books. The seed fixes every choice but the interleaving.
//
// To stress another part of the library, write a file that adds its operations, and list it in
// main.cpp.

#include <crewpool/crewpool.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "stress/ledger.hpp"
#include "stress/random.hpp"
#include "stress/torrent.hpp"

namespace crewpool::stress {

class Round;

// A future, and the record of the task behind it.
struct Ticket {
  Future<const Record*> future;
  std::shared_ptr<Record> record;
};

// A thread that acts on the pool: one of the round's own, or a task.
struct Actor {
  Round& round;
  Random random;
  std::size_t depth = 0;                 // tasks between it and one of the round's threads
  std::shared_ptr<const Record> task{};  // if it is one
  bool may_be_stopped = false;  // the work that it now creates, by a cancel, timeout, race or group
  std::vector<Ticket> tickets{};
};

class Round {
 public:
  using Operation = std::function<void(Actor&)>;
  static constexpr std::size_t most_threads = 8;

  // With `roomy`, it draws only long queues and policies that refuse nothing.
  Round(std::uint64_t seed, bool roomy);

  // Operations are chosen in proportion to their weight, and destroyed before the pool ends.
  void add(std::size_t weight, const Operation& operation);
  void play();

  ThreadPool& pool() { return *pool_; }
  const PoolOptions& options() const { return options_; }
  // It lives until the pool has terminated.
  Torrent& open_torrent(std::size_t size);
  // A valid set of limits, whatever the current ones are.
  PoolLimits draw_limits(Random& random) const;

  Ledger ledger;
  ContextLocal<std::uint64_t> context;

 private:
  void draw_options();
  void draw_callbacks();
  void draw_hooks();
  void handle_refusal(Task task);
  bool sabotages(std::size_t one_in);
  void act(Random random);
  void check_exact_bounds();
  void end();

  const bool roomy_;
  Random random_;
  PoolOptions options_;
  std::vector<Operation> operations_;
  std::atomic<std::uint64_t> sabotage_seed_;
  std::atomic<bool> calm_{false};  // no more sabotage
  std::atomic<int> terminations_{0};
  std::mutex torrents_mutex_;
  std::list<Torrent> torrents_;
  std::unique_ptr<ThreadPool> pool_;
};

void add_task_operations(Round& round);
void add_torrent_operations(Round& round, std::size_t longest);
void add_control_operations(Round& round);
void add_schedule_operations(Round& round);
void add_compose_operations(Round& round);

}  // namespace crewpool::stress
