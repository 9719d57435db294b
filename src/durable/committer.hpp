// Group commit of enqueued jobs.
//
// One thread sends whatever has gathered while its last commit was under way, so a lone job waits
// for nothing and a crowd shares one flush. A batch that fails for the sake of some row is halved
// until that row stands alone. The halves take turns with new jobs, so a unique key that a user's
// open transaction holds delays only its own job for long.
#pragma once

#include <crewpool/durable/jobs.hpp>

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "durable/backend.hpp"
#include "durable/outage.hpp"
#include "durable/reporter.hpp"

namespace crewpool::durable::detail {

// Thread-safe. Futures settle on `callbacks`, since that may resume a user's coroutine.
class Committer {
 public:
  Committer(Backend& backend, ThreadPool& callbacks, Reporter& reporter,
            const JobsOptions& options);
  // Commits what waits, unless the database fails for a whole lease.
  ~Committer();

  // Each takes jobs that check_job() has passed.
  std::vector<Future<Enqueued>> add(std::span<NewJob* const> jobs);
  std::optional<Future<Enqueued>> try_add(NewJob&& job);

  bool wait_idle(Steady::time_point deadline);
  // Also waits until the futures have settled, so that a pool that ends next has got their steps.
  bool wait_settled(Steady::time_point deadline);

  struct Counts {
    std::size_t uncommitted = 0;
    std::uint64_t inserted = 0;
  };
  Counts counts() const;

 private:
  struct Entry {
    Insertion job;
    Promise<Enqueued> promise{};
    Enqueued result{};
  };
  using Batch = std::vector<Entry>;
  struct Deferred {
    Batch batch;
    Steady::time_point until;
  };

  // The batches that are with `callbacks`. A coroutine that one resumes may destroy the Committer.
  struct Settling {
    std::mutex mutex;
    std::condition_variable ended;
    std::size_t batches = 0;
  };

  bool has_room(const NewJob& job) const;
  Future<Enqueued> admit(NewJob&& job);

  void work();
  Batch next_batch();
  Batch take_new();
  void send(Batch batch);
  void recover(Batch batch, const DatabaseError& error);
  void committed(Batch batch, const std::vector<std::optional<Enqueued>>& results);
  void settle(Batch batch, std::optional<std::string> failure = {});
  void drop_cancelled(auto& entries);
  bool gives_up() const;
  void broadcast();

  Backend& backend_;
  ThreadPool& callbacks_;
  Reporter& reporter_;
  const std::size_t capacity_;
  const std::size_t byte_capacity_;
  const Micros lease_;
  const std::shared_ptr<Settling> settling_ = std::make_shared<Settling>();

  mutable std::mutex mutex_;  // guards this group
  std::condition_variable work_arrived_;
  std::condition_variable room_freed_;
  std::deque<Entry> new_;
  Counts counts_;
  std::size_t bytes_ = 0;
  std::optional<Steady::time_point> closed_at_;

  // Only the thread uses these.
  std::deque<Deferred> deferred_;
  bool deferred_went_last_ = false;
  Outage outage_;
  std::set<std::string> to_broadcast_;
  Steady::time_point last_broadcast_;

  std::jthread thread_;
};

}  // namespace crewpool::durable::detail
