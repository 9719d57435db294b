// The jobs that a replica holds, from their claim until their outcome is stored.
//
//   claimed --> ready ---------------------> running --> outcome --> stored
//          \--> suspect --> admitted ------/            /
//                  \-----------\---- given back -------/
//
// A suspect is a job whose lease once ran out. Once admitted, it starts as soon as its attempt is
// stored; claim.hpp says why.
// While suspects wait, no other job starts and nothing is claimed, so they cannot starve.
//
// A lease is counted from when its request was sent, and for less than its length. So this replica
// always gives up on a lease before the database does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <unordered_set>
#include <vector>

#include "durable/run.hpp"
#include "durable/writes.hpp"

namespace crewpool::durable::detail {

// Not thread-safe. It uses no database or clock, and runs no user code.
class Worklist {
 public:
  using Instant = Steady::time_point;

  // What may be claimed.
  struct Room {
    std::int64_t budget;
    std::int64_t jobs;
    std::int64_t bytes;
  };
  // What one exchange stores.
  struct Batch {
    Writes writes;
    std::vector<RunPtr> renewing;
    bool gives_back = false;
    Room reserved{};  // for the claim that goes with it
  };

  Worklist(std::size_t concurrency, Micros lease);

  // Takes the jobs of one claim, in the order of claiming.
  void add(std::vector<RunPtr> runs);
  void add_outcome(const Fence& fence, Outcome outcome);

  std::size_t startable() const;
  // Null if no job may start.
  RunPtr start(Instant now);
  void finish(const RunPtr& run, Outcome outcome);

  // Gives back the jobs that have not started, now and from now on.
  void close();
  void stop_running();
  // Gives up on the leases that have not been renewed in time.
  void expire(Instant now);

  // Gives back jobs that have waited too long, and says whether any had. Admits suspects.
  bool review(Instant now, Time database_now);
  Instant next_review() const;
  // At most a `shares`th of the whole.
  std::optional<Room> room(Instant now, std::int64_t shares) const;
  bool has_writes(Instant now) const;

  // An exchange begins with one of these two. The second is for one that overlaps others: it takes
  // only removals, which no other write depends on, and must wait for can_overlap().
  Batch take_writes(Instant now, bool renew_all, const Room& reserved);
  Batch take_removals(const Room& reserved);
  bool can_overlap() const { return !renewing_; }
  // It ends with one of these, after add().
  void stored(const Batch& batch, const Renewed& renewed, Instant sent);
  void not_stored(Batch batch);

  bool closed() const { return closed_; }
  bool exchanging() const { return exchanges_ > 0; }
  bool empty() const { return waiting() + running() == 0 && !has_outcomes() && !exchanging(); }
  bool is_one_exchange_from_empty() const { return waiting() + running() == 0 && exchanges_ == 1; }
  std::size_t waiting() const { return ready_.size() + suspects_.size() + admitted_.size(); }
  std::size_t running() const { return running_.size(); }
  std::uint64_t leases_lost() const { return leases_lost_; }

 private:
  void for_each_held(auto visit) const;
  void give_back_waiting(auto chosen);
  void give_back(const Run& run);
  bool has_outcomes() const { return !outcomes_.removals.empty() || !outcomes_.releases.empty(); }
  bool has_expired(const Run& run, Instant now) const;
  void lose(Run& run);
  void begin(const Batch& batch);
  void end(const Batch& batch);
  Instant next_renewal() const;
  bool give_back_stale(Instant now);
  void admit_suspects(Instant now, Time database_now);
  bool keeps_draining(Instant now);
  std::size_t busy() const { return running_.size() + admitted_.size(); }

  const std::size_t concurrency_;
  const Micros lease_;

  std::deque<RunPtr> ready_;  // by priority
  std::deque<RunPtr> suspects_;
  std::deque<RunPtr> admitted_;  // each has a slot kept for it
  std::unordered_set<RunPtr> running_;
  Writes outcomes_;
  bool gives_back_ = false;  // some of `outcomes_` gives its job back for others to claim

  // Of the exchanges that are under way.
  int exchanges_ = 0;
  Room reserved_{};
  bool renewing_ = false;  // a removal beside a renewal of the same rows could deadlock

  bool closed_ = false;
  bool stalled_ = false;  // a job has waited too long, and none has started or ended since
  std::uint64_t leases_lost_ = 0;

  // A job that runs alone keeps the others out until its outcome is stored.
  bool exclusive_ = false;
  // The wait for the handlers before it to end is limited, and doubles each time that it fails.
  std::optional<Instant> draining_until_;
  Instant no_draining_until_;
  Steady::duration patience_;
};

}  // namespace crewpool::durable::detail
