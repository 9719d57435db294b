// Tasks going out of the lanes.

#include "compose/lanes.hpp"

namespace crewpool::detail {

// What goes through the pool's queue for a lane.
class Lanes::Turn : Accepted, BytewiseMovable {
 public:
  Turn(std::shared_ptr<Lanes> lanes, std::size_t key, std::uint64_t number) noexcept
      : lanes_(std::move(lanes)), key_(key), number_(number) {}
  Turn(Turn&&) noexcept = default;

  // The pool dropped it: a hook threw, which costs one task, or the pool was stopped.
  ~Turn() { take(Start::skip_one); }
  void operator()() { take(Start::run); }
  void forget() noexcept { lanes_ = nullptr; }

 private:
  void take(Start start) noexcept {
    if (const auto lanes = std::move(lanes_)) lanes->take_turn(key_, number_, start);
  }

  std::shared_ptr<Lanes> lanes_;
  std::size_t key_;
  std::uint64_t number_;
};

// True, with the lock released, if the lane is no longer the caller's.
bool Lanes::queue_turn(Lock& lock, std::size_t key, Lane& lane) noexcept {
  const std::uint64_t number = lane.turn = ++turns_;
  if (std::exchange(lane.wanted, false)) {
    for (Entry* entry = lane.waiting.first(); entry != nullptr; entry = entry->next) {
      const JobRef* job = job_of(entry->task);
      if (job != nullptr && !job->spent()) job->job().rouse_sleepers();
    }
  }
  lock.unlock();
  Task turn = Turn(shared_from_this(), key, number);
  if (pool_->resume_work(turn)) return true;
  TaskAccess::storage(turn).as<Turn>().forget();
  lock.lock();
  if (claim_turn(key, number) != nullptr) return false;
  lock.unlock();  // a waiting worker took it meanwhile
  return true;
}

// A turn is stale if a waiting worker has taken it out of order. No number means any.
Lanes::Lane* Lanes::claim_turn(std::size_t key, std::optional<std::uint64_t> number) noexcept {
  const auto found = lanes_.find(key);
  if (found == lanes_.end()) return nullptr;
  Lane& lane = found->second;
  if (lane.turn == 0 && !number) lane.wanted = true;
  if (lane.turn == 0 || lane.turn != number.value_or(lane.turn)) return nullptr;
  lane.turn = 0;
  return &lane;
}

void Lanes::take_turn(std::size_t key, std::uint64_t number, Start start) noexcept {
  constexpr std::chrono::microseconds slice{100};
  Lock lock(mutex_);
  Lane* lane = claim_turn(key, number);
  if (lane == nullptr) return;

  if (start == Start::skip_one) {
    do {
      auto entry = lane->waiting.pop();
      const Unlocked unlocked(lock);
      if (entry) leave_lane(*std::exchange(entry, nullptr));
    } while (pool_->stopped() && has_more(lock, *lane));
    return drive(lock, key, *lane, [](std::size_t) { return true; });
  }
  const Instant until = now() + slice;
  drive(lock, key, *lane, [&](std::size_t done) {
    return done > 0 && (pool_->paused() || (pool_->has_backlog() && now() >= until));
  });
}

bool Lanes::run_until(std::size_t key, const FutureState& goal) noexcept {
  if (this_thread.home != pool_.get()) return false;
  Lock lock(mutex_);
  Lane* lane = claim_turn(key, std::nullopt);
  if (lane == nullptr) return false;
  const SideWork for_the_task_that_waits;
  drive(lock, key, *lane, [&](std::size_t) { return goal.settled(); });
  return true;
}

// Runs the lane's tasks until there are none or `gives_way(tasks done)`, and releases the lock. A
// pool that is shut down takes no further turn, so then the lane is finished here.
template <class GivesWay>
void Lanes::drive(Lock& lock, std::size_t key, Lane& lane, GivesWay gives_way) noexcept {
  const bool was_stopped = pool_->stopped();  // its turn was handed back, to be run
  bool may_give_way = true;
  for (std::size_t done = 0; has_more(lock, lane);) {
    Entries batch;
    batch.append(lane.waiting);
    lock.unlock();
    const std::size_t before = done;
    for (; !batch.empty() && !(may_give_way && gives_way(done)); ++done) {
      const std::unique_ptr<Entry> entry = batch.pop();
      if (leave_lane(*entry) && (was_stopped || !pool_->stopped())) {
        run(entry->task);
      }
    }
    // A producer is just ahead. Let it get on, rather than end the turn and have it start another.
    if (batch.empty() && done - before > 1 && done - before < 128) relax(32);
    lock.lock();
    if (batch.empty()) continue;
    batch.append(lane.waiting);
    lane.waiting.append(batch);
    if (queue_turn(lock, key, lane)) return;
    may_give_way = false;
  }
  lanes_.erase(key);
  if (lanes_.bucket_count() > 1024 && lanes_.empty()) {
    lanes_ = decltype(lanes_)();  // rehash(0) would allocate
  }
  lock.unlock();
}

// May release the lock meanwhile.
bool Lanes::has_more(Lock& lock, const Lane& lane) noexcept {
  for (Backoff backoff; lane.waiting.empty() && lane.promised > 0;) {
    const Unlocked unlocked(lock);
    backoff.pause();
  }
  return !lane.waiting.empty();
}

void Lanes::run(Task& task) noexcept {
  if (this_thread.home == pool_.get()) [[likely]] {
    return pool_->run_within_task(task);
  }
  // An unread error belongs to this pool, whoever finishes the lane.
  Host outsider{{}, pool_->errors()};
  const Override as_host(this_thread.host, &outsider);
  pool_->run_within_task(task);
}

void Lanes::finish_here(Lock& lock, std::size_t key, Lane& lane) noexcept {
  drive(lock, key, lane, [](std::size_t) { return false; });
}

// Frees the entry's place. False if it was cancelled, which has done that already.
bool Lanes::leave_lane(Entry& entry) noexcept {
  JobRef* job = job_of(entry.task);
  if (job != nullptr && !job->leave_queue(JobRef::Next::keep)) return false;
  free_place();
  return true;
}

}  // namespace crewpool::detail
