// Tasks going out of the lanes.

#include "flow/lanes.hpp"

namespace crewpool::detail {

namespace {

// After a short batch a producer is just ahead. Let it get on, rather than end the turn and have it
// start another.
void let_submitter_get_ahead(std::size_t batch) noexcept {
  if (batch > 1 && batch < 128) relax(32);
}

}  // namespace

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

void Lanes::unlock_and_tell_waiting_workers(Lock& lock, Lane& lane) noexcept {
  const std::vector<Ref<FutureState>> wanted = std::move(source_of(lane).wanted);
  lock.unlock();
  for (const Ref<FutureState>& job : wanted) job->notify_watchers();
}

// True, with the lock released, if the lane is no longer the caller's.
bool Lanes::queue_turn(Lock& lock, std::size_t key, Lane& lane) noexcept {
  const std::uint64_t number = lane.turn = ++turns_;
  Task turn = Turn(shared_from_this(), key, number);
  unlock_and_tell_waiting_workers(lock, lane);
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
    skip(lock, *lane);
    return drive(lock, key, *lane, [](std::size_t) { return true; });
  }
  const Instant until = now() + slice;
  drive(lock, key, *lane, [&](std::size_t done) {
    return done > 0 && (pool_->paused() || (pool_->has_backlog() && now() >= until));
  });
}

// Drops the next task, or all of them if the pool is stopped.
void Lanes::skip(Lock& lock, Lane& lane) noexcept {
  do {
    auto entry = has_more(lock, lane) ? lane.runnable().pop() : nullptr;
    const Unlocked unlocked(lock);
    if (entry) leave_lane(*std::exchange(entry, nullptr));
  } while (pool_->stopped() && has_more(lock, lane));
}

Lanes::Holder Lanes::holder_of(std::size_t key) noexcept {
  const Lock lock(mutex_);
  const Lane* lane = find(key);
  if (lane == nullptr || lane->holder == nullptr) return {};
  return {another_ref(*lane->holder), lane->held_through};
}

// Those that a task must wait for one of, unless it goes through the hooks of one.
std::vector<Ref<FutureState>> Lanes::holders(std::size_t key, const LaneHooks& except) {
  std::vector<Ref<FutureState>> all;
  const Lock lock(mutex_);
  const Lane* own = find(key);
  if (own != nullptr && own->held_through == &except) return all;
  all.reserve(is_limited_ ? lanes_.size() : 1);
  const auto add = [&](const Lane& lane) {
    if (lane.holder != nullptr) all.push_back(another_ref(*lane.holder));
  };
  if (is_limited_) {
    for (const auto& [other, lane] : lanes_) add(lane);
  } else if (own != nullptr) {
    add(*own);
  }
  return all;
}

bool Lanes::hold(LaneHooks& through, FutureState& job) noexcept {
  const Lock lock(mutex_);
  Lane& lane = lanes_.find(through.key())->second;
  if (lane.holder != nullptr) return false;
  lane.holder = &job;
  lane.held_through = &through;
  return true;
}

// The step keeps its first entry too. Whichever of the two comes second finds it started.
void Lanes::let_overtake(std::size_t key, Job& step) noexcept try {
  auto entry = std::make_unique_for_overwrite<Entry>();
  Lock lock(mutex_);
  Lane* held = find(key);
  if (held == nullptr || held->holder == nullptr) return;
  Lane& lane = *held;
  key = lane.held_through->key();
  entry->task = JobRef(*another_ref(step).detach(), JobRef::Role::loose);
  ++taken_;
  lane.steps.push(std::move(entry));
  if (std::exchange(lane.parked, false) && !queue_turn(lock, key, lane))
    go_on_without_turn(lock, key, lane);
} catch (const std::bad_alloc&) {
  // It waits where it is.
}

void Lanes::release(std::size_t key) noexcept {
  Lock lock(mutex_);
  Lane& lane = lanes_.find(key)->second;
  lane.holder = nullptr;
  lane.held_through = nullptr;
  lane.waiting.prepend(lane.steps);
  if (!std::exchange(lane.parked, false)) return;
  const Lane& source = source_of(lane);
  if (lane.waiting.empty() && source.waiting.empty() && source.promised == 0)
    return leave(lock, key, lane);
  if (!queue_turn(lock, key, lane)) go_on_without_turn(lock, key, lane);
}

// A pool that has ended did not wait for this lane, so what its tasks borrow may be gone. One that
// only lacks a thread still wants them run.
void Lanes::go_on_without_turn(Lock& lock, std::size_t key, Lane& lane) noexcept {
  while (pool_->state() != RunState::running && has_more(lock, lane)) {
    std::unique_ptr<Entry> entry = lane.runnable().pop();
    const Unlocked unlocked(lock);
    if (leave_lane(*entry) && !pool_->stopped()) {
      Result refusal = Result::of(pool_->rejection("is shut down"));
      refusal.pass_to_step(pool_->errors());
      if (JobRef* job = job_of(entry->task)) job->abandon(std::move(refusal));
    }
    entry = nullptr;
  }
  finish_here(lock, key, lane);
}

bool Lanes::run_until(std::size_t key, FutureState& goal) noexcept {
  Lock lock(mutex_);
  Lane* lane = nullptr;
  if (this_thread.pool == pool_.get()) {
    lane = claim_turn(key, std::nullopt);
    for (auto other = lanes_.begin(); is_limited_ && lane == nullptr && other != lanes_.end();
         ++other) {
      lane = claim_turn(key = other->first, std::nullopt);
    }
  }
  if (lane == nullptr) {
    Lane* busy = is_limited_ ? &backlog_ : find(key);
    try {
      if (busy != nullptr && goal.word().has(StateWord::watched))
        busy->wanted.push_back(another_ref(goal));
    } catch (const std::bad_alloc&) {
      // The worker is left to wait like any other thread.
    }
    return false;
  }
  const SideWork for_the_task_that_waits;
  drive(lock, key, *lane, [&](std::size_t) { return goal.settled(); });
  return true;
}

// Runs the lane's tasks until there are none or `gives_way(tasks done)`, and releases the lock. A
// pool that is shut down takes no further turn, so then the lane is finished here.
template <class GivesWay>
void Lanes::drive(Lock& lock, std::size_t key, Lane& lane, GivesWay gives_way) noexcept {
  const bool was_stopped = pool_->stopped();  // its turn was handed back, to be run
  RunningLane running(shared_from_this(), key);
  const TaskScope not_a_waiters(nullptr);
  bool may_give_way = true;
  for (std::size_t done = 0; has_more(lock, lane);) {
    Entries batch;
    // The holder may let go during any of its steps, so those come one at a time.
    lane.holder != nullptr ? batch.push(lane.steps.pop()) : batch.append(lane.waiting);
    const Ref<LaneHooks> place =
        lane.holder != nullptr ? another_ref(*lane.held_through) : Ref<LaneHooks>();
    lock.unlock();
    ExecutorHooks* const executor = place ? place.get() : &running;
    const std::size_t before = done;
    bool was_taken = false;
    for (; !batch.empty() && !was_taken && !(may_give_way && gives_way(done)); ++done) {
      const std::unique_ptr<Entry> entry = batch.pop();
      const Override under_place(this_thread.executor, executor);
      if (leave_lane(*entry) && (was_stopped || !pool_->stopped())) run(entry->task);
      was_taken = running.was_taken();
    }
    let_submitter_get_ahead(batch.empty() ? done - before : 0);
    lock.lock();
    if (batch.empty()) continue;
    (place ? lane.runnable() : lane.waiting).prepend(batch);
    if (is_limited_) return_to_backlog(lock, lane, was_taken);
    if (was_taken) continue;
    if (queue_turn(lock, key, lane)) return;
    may_give_way = false;
  }
  leave(lock, key, lane);
}

// For whichever lane is next. One that is held takes none of them, so others must.
void Lanes::return_to_backlog(Lock& lock, Lane& lane, bool is_held) noexcept {
  backlog_.waiting.prepend(lane.waiting);
  if (is_held) open_lanes(lock, static_cast<std::size_t>(waiting()));
}

// For a lane with nothing to run. Releases the lock.
void Lanes::leave(Lock& lock, std::size_t key, Lane& lane) noexcept {
  if (lane.holder != nullptr) {
    lane.parked = true;
    return unlock_and_tell_waiting_workers(lock, lane);  // they now wait for its holder
  }
  const std::vector<Ref<FutureState>> released_last = std::move(lane.wanted);
  const std::vector<Ref<FutureState>> likewise =
      lanes_.size() == 1 ? std::move(backlog_.wanted) : decltype(lane.wanted)();
  lanes_.erase(key);
  if (lanes_.bucket_count() > 1024 && lanes_.empty()) {
    lanes_ = decltype(lanes_)();  // rehash(0) would allocate
  }
  lock.unlock();
}

// May release the lock meanwhile.
bool Lanes::has_more(Lock& lock, Lane& lane) noexcept {
  Lane& source = source_of(lane);
  const auto may_take = [&] {
    return lane.holder == nullptr && lane.waiting.empty() &&
           (!is_limited_ || lanes_.size() <= concurrency_);
  };
  for (Backoff backoff; may_take() && source.waiting.empty() && source.promised > 0;) {
    const Unlocked unlocked(lock);
    backoff.pause();
  }
  if (may_take() && !source.waiting.empty()) lane.waiting.push(source.waiting.pop());
  return !lane.runnable().empty();
}

void Lanes::run(Task& task) noexcept {
  if (this_thread.pool == pool_.get()) [[likely]] {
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
