// Tasks going out of the strands.

#include "flow/strands.hpp"

namespace crewpool::detail {

namespace {

// After a short batch a producer is just ahead. Let it get on, rather than end the turn and have it
// start another.
void let_submitter_get_ahead(std::size_t batch) noexcept {
  if (batch > 1 && batch < 128) relax(32);
}

}  // namespace

// What goes through the pool's queue for a strand.
class Strands::DrainTask : Accepted, BytewiseMovable {
 public:
  DrainTask(std::shared_ptr<Strands> strands, std::size_t key, std::uint64_t number) noexcept
      : strands_(std::move(strands)), key_(key), number_(number) {}
  DrainTask(DrainTask&&) noexcept = default;

  // The pool dropped it: a hook threw, which costs one task, or the pool was stopped.
  ~DrainTask() { take(Start::skip_one); }
  void operator()() { take(Start::run); }
  void forget() noexcept { strands_ = nullptr; }

 private:
  void take(Start start) noexcept {
    if (const auto strands = std::move(strands_)) strands->take_turn(key_, number_, start);
  }

  std::shared_ptr<Strands> strands_;
  std::size_t key_;
  std::uint64_t number_;
};

void Strands::unlock_and_tell_waiting_workers(Lock& lock, Strand& strand) noexcept {
  const std::vector<Ref<FutureState>> wanted = std::move(source_of(strand).wanted);
  lock.unlock();
  for (const Ref<FutureState>& job : wanted) job->notify_watchers();
}

// True, with the lock released, if the strand is no longer the caller's.
bool Strands::queue_turn(Lock& lock, std::size_t key, Strand& strand) noexcept {
  const std::uint64_t number = strand.turn = ++turns_;
  Task turn = DrainTask(shared_from_this(), key, number);
  unlock_and_tell_waiting_workers(lock, strand);
  if (pool_->resume_work(turn)) return true;
  TaskAccess::storage(turn).as<DrainTask>().forget();
  lock.lock();
  if (claim_turn(key, number) != nullptr) return false;
  lock.unlock();  // a waiting worker took it meanwhile
  return true;
}

// A turn is stale if a waiting worker has taken it out of order. No number means any.
Strands::Strand* Strands::claim_turn(std::size_t key,
                                     std::optional<std::uint64_t> number) noexcept {
  const auto found = strands_.find(key);
  if (found == strands_.end()) return nullptr;
  Strand& strand = found->second;

  if (strand.turn == 0 || strand.turn != number.value_or(strand.turn)) return nullptr;
  strand.turn = 0;
  return &strand;
}

void Strands::take_turn(std::size_t key, std::uint64_t number, Start start) noexcept {
  constexpr std::chrono::microseconds slice{100};
  Lock lock(mutex_);
  Strand* strand = claim_turn(key, number);
  if (strand == nullptr) return;

  if (start == Start::skip_one) {
    skip(lock, *strand);
    return drive(lock, key, *strand, [](std::size_t) { return true; });
  }
  const Instant until = now() + slice;
  drive(lock, key, *strand, [&](std::size_t done) {
    return done > 0 && (pool_->paused() || (pool_->has_backlog() && now() >= until));
  });
}

// Drops the next task, or all of them if the pool is stopped.
void Strands::skip(Lock& lock, Strand& strand) noexcept {
  do {
    auto entry = has_more(lock, strand) ? strand.runnable().pop() : nullptr;
    const Unlocked unlocked(lock);
    if (entry) leave_strand(*std::exchange(entry, nullptr));
  } while (pool_->stopped() && has_more(lock, strand));
}

Strands::Holder Strands::holder_of(std::size_t key) noexcept {
  const Lock lock(mutex_);
  const Strand* strand = find(key);
  if (strand == nullptr || strand->holder == nullptr) return {};
  return {another_ref(*strand->holder), strand->held_through};
}

// Those that a task must wait for one of, unless it goes through the hooks of one.
std::vector<Ref<FutureState>> Strands::holders(std::size_t key, const StrandHooks& except) {
  std::vector<Ref<FutureState>> all;
  const Lock lock(mutex_);
  const Strand* own = find(key);
  if (own != nullptr && own->held_through == &except) return all;
  all.reserve(is_limited_ ? strands_.size() : 1);
  const auto add = [&](const Strand& strand) {
    if (strand.holder != nullptr) all.push_back(another_ref(*strand.holder));
  };
  if (is_limited_) {
    for (const auto& [other, strand] : strands_) add(strand);
  } else if (own != nullptr) {
    add(*own);
  }
  return all;
}

bool Strands::hold(StrandHooks& through, FutureState& job) noexcept {
  const Lock lock(mutex_);
  Strand& strand = strands_.find(through.key())->second;
  if (strand.holder != nullptr) return false;
  strand.holder = &job;
  strand.held_through = &through;
  return true;
}

// The step keeps its first entry too. Whichever of the two comes second finds it started.
void Strands::let_overtake(std::size_t key, Job& step) noexcept try {
  auto entry = std::make_unique_for_overwrite<Entry>();
  Lock lock(mutex_);
  Strand* held = find(key);
  if (held == nullptr || held->holder == nullptr) return;
  Strand& strand = *held;
  key = strand.held_through->key();
  entry->task = JobRef(*another_ref(step).detach(), JobRef::Role::loose);
  ++taken_;
  strand.steps.push(std::move(entry));
  if (std::exchange(strand.parked, false) && !queue_turn(lock, key, strand))
    go_on_without_turn(lock, key, strand);
} catch (const std::bad_alloc&) {
  // It waits where it is.
}

void Strands::release(std::size_t key) noexcept {
  Lock lock(mutex_);
  Strand& strand = strands_.find(key)->second;
  strand.holder = nullptr;
  strand.held_through = nullptr;
  strand.waiting.prepend(strand.steps);
  if (!std::exchange(strand.parked, false)) return;
  const Strand& source = source_of(strand);
  if (strand.waiting.empty() && source.waiting.empty() && source.promised == 0)
    return leave(lock, key, strand);
  if (!queue_turn(lock, key, strand)) go_on_without_turn(lock, key, strand);
}

// A pool that has ended did not wait for this strand, so what its tasks borrow may be gone. One
// that only lacks a thread still wants them run.
void Strands::go_on_without_turn(Lock& lock, std::size_t key, Strand& strand) noexcept {
  while (pool_->state() != RunState::running && has_more(lock, strand)) {
    std::unique_ptr<Entry> entry = strand.runnable().pop();
    const Unlocked unlocked(lock);
    if (leave_strand(*entry) && !pool_->stopped()) {
      Result refusal = Result::of(pool_->rejection("is shut down"));
      refusal.pass_to_step(pool_->errors());
      if (JobRef* job = job_of(entry->task)) job->abandon(std::move(refusal));
    }
    entry = nullptr;
  }
  finish_here(lock, key, strand);
}

bool Strands::run_until(std::size_t key, FutureState& goal) noexcept {
  Lock lock(mutex_);
  Strand* strand = nullptr;
  if (this_thread.pool == pool_.get()) {
    strand = claim_turn(key, std::nullopt);
    for (auto other = strands_.begin(); is_limited_ && strand == nullptr && other != strands_.end();
         ++other) {
      strand = claim_turn(key = other->first, std::nullopt);
    }
  }
  if (strand == nullptr) {
    Strand* busy = is_limited_ ? &backlog_ : find(key);
    try {
      if (busy != nullptr && goal.word().has(StateWord::watched))
        busy->wanted.push_back(another_ref(goal));
    } catch (const std::bad_alloc&) {
      // The worker is left to wait like any other thread.
    }
    return false;
  }
  const SideWork for_the_task_that_waits;
  drive(lock, key, *strand, [&](std::size_t) { return goal.settled(); });
  return true;
}

// Runs the strand's tasks until there are none or `gives_way(tasks done)`, and releases the lock. A
// pool that is shut down takes no further turn, so then the strand is finished here.
template <class GivesWay>
void Strands::drive(Lock& lock, std::size_t key, Strand& strand, GivesWay gives_way) noexcept {
  const bool was_stopped = pool_->stopped();  // its turn was handed back, to be run
  RunningStrand running(shared_from_this(), key);
  const TaskScope not_a_waiters(nullptr);
  bool may_give_way = true;
  for (std::size_t done = 0; has_more(lock, strand);) {
    Entries batch;
    const Ref<StrandHooks> place = take_batch(strand, batch);
    lock.unlock();
    ExecutorHooks* const executor = place ? place.get() : &running;
    const std::size_t before = done;
    bool was_taken = false;
    for (; !batch.empty() && !was_taken && !(may_give_way && gives_way(done)); ++done) {
      const std::unique_ptr<Entry> entry = batch.pop();
      const Override under_place(this_thread.executor, executor);
      if (leave_strand(*entry) && (was_stopped || !pool_->stopped())) run(entry->task);
      was_taken = running.was_taken();
    }
    let_submitter_get_ahead(batch.empty() ? done - before : 0);
    lock.lock();
    if (batch.empty()) continue;
    (place ? strand.runnable() : strand.waiting).prepend(batch);
    if (is_limited_) return_to_backlog(lock, strand, was_taken);
    if (was_taken) continue;
    if (queue_turn(lock, key, strand)) return;
    may_give_way = false;
  }
  leave(lock, key, strand);
}

// Returns the place that the batch runs under, if the strand has a holder. That may let go during
// any of its steps, so those come one at a time.
Ref<StrandHooks> Strands::take_batch(Strand& strand, Entries& batch) noexcept {
  if (strand.holder == nullptr) {
    batch.append(strand.waiting);
    return {};
  }
  batch.push(strand.steps.pop());
  return another_ref(*strand.held_through);
}

// For whichever strand is next. One that is held takes none of them, so others must.
void Strands::return_to_backlog(Lock& lock, Strand& strand, bool is_held) noexcept {
  backlog_.waiting.prepend(strand.waiting);
  if (is_held) open_strands(lock, static_cast<std::size_t>(waiting()));
}

// For a strand with nothing to run. Releases the lock.
void Strands::leave(Lock& lock, std::size_t key, Strand& strand) noexcept {
  if (strand.holder != nullptr) {
    strand.parked = true;
    return unlock_and_tell_waiting_workers(lock, strand);  // they now wait for its holder
  }
  const std::vector<Ref<FutureState>> released_last = std::move(strand.wanted);
  const std::vector<Ref<FutureState>> likewise =
      strands_.size() == 1 ? std::move(backlog_.wanted) : decltype(strand.wanted)();
  strands_.erase(key);
  if (strands_.bucket_count() > 1024 && strands_.empty()) {
    strands_ = decltype(strands_)();  // rehash(0) would allocate
  }
  lock.unlock();
}

// May release the lock meanwhile.
bool Strands::has_more(Lock& lock, Strand& strand) noexcept {
  Strand& source = source_of(strand);
  const auto may_take = [&] {
    return strand.holder == nullptr && strand.waiting.empty() &&
           (!is_limited_ || strands_.size() <= concurrency_);
  };
  for (Backoff backoff; may_take() && source.waiting.empty() && source.promised > 0;) {
    const Unlocked unlocked(lock);
    backoff.pause();
  }
  if (may_take() && !source.waiting.empty()) strand.waiting.push(source.waiting.pop());
  return !strand.runnable().empty();
}

void Strands::run(Task& task) noexcept {
  if (this_thread.pool == pool_.get()) [[likely]] {
    return pool_->run_within_task(task);
  }
  // An unread error belongs to this pool, whoever finishes the strand.
  Runner outsider{{}, pool_->errors()};
  const Override as_runner(this_thread.runner, &outsider);
  pool_->run_within_task(task);
}

void Strands::finish_here(Lock& lock, std::size_t key, Strand& strand) noexcept {
  drive(lock, key, strand, [](std::size_t) { return false; });
}

// Frees the entry's place. False if it was cancelled, which has done that already.
bool Strands::leave_strand(Entry& entry) noexcept {
  JobRef* job = job_of(entry.task);
  if (job != nullptr && !job->leave_queue(JobRef::Next::keep)) return false;
  free_place();
  return true;
}

}  // namespace crewpool::detail
