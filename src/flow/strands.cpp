#include "flow/strands.hpp"

#include <algorithm>
#include <string>

#include "future/job_of.hpp"
#include "task/require.hpp"
#include "task/thresholds.hpp"

namespace crewpool::detail {
namespace {

std::size_t checked_concurrency(std::size_t concurrency) {
  if (concurrency == 0) throw_invalid("concurrency", "0", "it must be at least 1");
  return concurrency;
}

// Returns the holder's hooks, if the strand has a holder. A holder may release the strand during
// any of its steps, so a batch of those has only one.
Ref<StrandHooks> take_batch(Strand& strand, TaskList& batch) noexcept {
  if (strand.holder == nullptr) {
    batch.append(strand.waiting);
    return {};
  }
  batch.push(strand.steps.pop());
  return another_ref(*strand.held_through);
}

// After a short batch a producer is just ahead. Let it get on, rather than end the turn and have it
// start another.
void let_submitter_get_ahead(std::size_t batch) noexcept {
  if (batch > 1 && batch < 128) relax(32);
}

}  // namespace

// What goes through the pool's queue for a strand.
class Strands::Turn : Accepted, BytewiseMovable {
 public:
  Turn(std::shared_ptr<Strands> strands, std::size_t key, std::uint64_t number) noexcept
      : strands_(std::move(strands)), key_(key), number_(number) {}
  Turn(Turn&&) noexcept = default;

  // The pool dropped it: a hook threw, which costs one task, or the pool was stopped.
  ~Turn() { take(Start::skip_one); }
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

Strands::Strands(ThreadPool& pool, const SerialOptions& options,
                 std::optional<std::size_t> concurrency)
    : pool_(PoolAccess::pool(pool)),
      table_(concurrency.transform(checked_concurrency)),
      capacity_(mutex_, *pool_, options) {}

// ---- Tasks coming in ----

void Strands::post(std::size_t key, Task& task) {
  require_body(task);
  if (!pool_->would_admit()) std::rethrow_exception(pool_->rejection("is shut down"));
  pool_->wrap(task);
  auto entry = std::make_unique<Entry>(Recycled{}, std::move(task));
  Lock lock(mutex_);
  if (!capacity_.has_room()) [[unlikely]] {
    const auto outlives_the_wait = shared_from_this();
    Lock released_first = std::move(lock);
    await_slot(released_first);
    return append(released_first, key, entry);
  }
  capacity_.take_slot();
  append(lock, key, entry);
}

void Strands::await_slot(Lock& lock) {
  if (!capacity_.blocks()) {
    throw Rejected("crewpool: a " + std::string(table_.is_limited() ? "limited" : "serial") +
                   " executor on pool " + in_quotes(pool_->name()) + " is full (queued " +
                   std::to_string(capacity_.taken()) + ")");
  }
  lock.unlock();
  const bool has_slot = capacity_.await_slot();
  if (has_slot && pool_->would_admit()) return lock.lock();
  if (has_slot) capacity_.free_slot();
  std::rethrow_exception(pool_->rejection("is shut down"));
}

// The entry has its slot. If this throws, the slot is freed and the entry is the caller's again.
void Strands::append(Lock& lock, std::size_t key, std::unique_ptr<Entry>& entry) {
  const auto [source, is_new] = [&] {
    try {
      if (!table_.is_limited() || open_strand(lock)) return table_.source_for(key);
      const Unlocked unlocked(lock);
      std::rethrow_exception(pool_->rejection("could not take a limited executor's task"));
    } catch (...) {
      lock.unlock();
      capacity_.free_slot();
      throw;
    }
  }();
  if (JobRef* job = job_of(entry->task); job != nullptr && job->unshared()) job->enqueue(*this);
  source->waiting.push(std::move(entry));
  if (!is_new) [[likely]] {
    return;
  }
  // Once it has a turn, its task may destroy the executor.
  const auto outlives_the_turn = shared_from_this();
  Lock released_first = std::move(lock);
  if (queue_turn(released_first, *source)) return;
  // The pool has shut down just now, or has no thread. Tasks that came in behind this one were
  // accepted, so they run here.
  entry = source->waiting.pop();
  finish_here(released_first, *source);
  dequeue(*entry);
  std::rethrow_exception(pool_->rejection("could not take a serial executor's task"));
}

// The strand has its turn before the task is built, so that a refused body is never moved from.
bool Strands::offer(std::size_t key, LazyTask build) {
  if (!pool_->would_admit()) return false;
  auto entry = std::make_unique_for_overwrite<Entry>();
  Lock lock(mutex_);
  if (!capacity_.has_room()) return false;
  const auto [source, is_new] = table_.source_for(key);
  capacity_.take_slot();
  if (table_.is_limited() && !open_strand(lock)) {
    lock.unlock();
    capacity_.free_slot();
    return false;
  }
  ++source->reserved;
  if (!is_new) {
    lock.unlock();
  } else if (!queue_turn(lock, *source)) {
    --source->reserved;
    finish_here(lock, *source);  // as in append()
    capacity_.free_slot();
    return false;
  }
  try {
    entry->task = build();
    pool_->wrap(entry->task);
  } catch (...) {
    capacity_.free_slot();
    lock.lock();
    --source->reserved;
    lock.unlock();
    throw;
  }
  lock.lock();
  --source->reserved;
  source->waiting.push(std::move(entry));
  return true;
}

bool Strands::resume(const StrandHooks& through, Task& step, Ref<FutureState>& ahead) noexcept try {
  if (pool_->inherited()) return false;
  const auto outlives_the_turn = shared_from_this();
  auto entry = std::make_unique_for_overwrite<Entry>();
  Lock lock(mutex_);
  Strand* own = table_.find(through.key());
  const bool needs_own_place = table_.limit() > 1 && !job_of(step)->job().is_step();
  const bool is_holders = own != nullptr && own->held_through == &through && !needs_own_place;
  if (!is_holders && own != nullptr && own->holder != nullptr && table_.limit() == 1) {
    ahead = another_ref(*own->holder);
  }
  if (!is_holders && table_.is_limited() && !open_strand(lock)) return false;

  const auto [strand, is_new] =
      is_holders ? std::pair(own, false) : table_.source_for(through.key());
  capacity_.take_slot();
  entry->task = std::move(step);
  (is_holders ? strand->steps : strand->waiting).push(std::move(entry));
  const bool needs_turn = is_new || (is_holders && std::exchange(strand->parked, false));
  if (!needs_turn || queue_turn(lock, *strand)) return true;
  // Its entry is the first, in whichever list a release has left it.
  step = std::move(strand->runnable().pop()->task);
  go_on_without_turn(lock, *strand);
  capacity_.free_slot();
  return false;
} catch (const std::bad_alloc&) {
  return false;
}

// Sees to it that a strand will take the next entry of the backlog. May release the lock meanwhile.
bool Strands::open_strand(Lock& lock) noexcept {
  if (table_.size() >= table_.limit()) {
    ++totals_.waits;
    return true;
  }
  Strand* strand = nullptr;
  try {
    strand = &table_.open();
  } catch (const std::bad_alloc&) {
    return table_.size() > 0;
  }
  Strand& backlog = table_.source_of(*strand);
  ++backlog.reserved;
  const bool has_turn = queue_turn(lock, *strand);
  if (has_turn) lock.lock();
  --backlog.reserved;
  if (has_turn) return true;
  go_on_without_turn(lock, *strand);  // others may have counted on it meanwhile
  lock.lock();
  return false;
}

void Strands::open_strands(Lock& lock) noexcept {
  std::int64_t waiting = capacity_.taken();
  while (waiting > 0 && table_.size() < table_.limit() && open_strand(lock)) --waiting;
}

void Strands::set_concurrency(std::size_t concurrency) {
  checked_concurrency(concurrency);
  const auto outlives_the_turns = shared_from_this();
  Lock lock(mutex_);
  table_.set_limit(concurrency);
  open_strands(lock);
}

// ---- Turns ----

// True, with the lock released, if the pool or a waiting worker now has the strand. False, with
// the lock held, if the pool refused the turn, so that the caller must finish the strand.
bool Strands::queue_turn(Lock& lock, Strand& strand) noexcept {
  const std::size_t key = strand.key;
  const std::uint64_t number = table_.new_turn(strand);
  Task turn = Turn(shared_from_this(), key, number);
  unlock_and_tell_waiting_workers(lock, strand);
  if (pool_->resume_work(turn)) return true;
  TaskAccess::storage(turn).as<Turn>().forget();
  lock.lock();
  if (table_.claim_turn(key, number) != nullptr) return false;
  lock.unlock();  // a waiting worker took it meanwhile
  return true;
}

void Strands::take_turn(std::size_t key, std::uint64_t number, Start start) noexcept {
  constexpr std::chrono::microseconds slice{100};
  Lock lock(mutex_);
  Strand* strand = table_.claim_turn(key, number);
  if (strand == nullptr) return;
  if (start == Start::skip_one) {
    skip(lock, *strand);
    return drive(lock, *strand, [](std::size_t) { return true; });
  }
  const Instant until = now() + slice;
  drive(lock, *strand, [&](std::size_t done) {
    return done > 0 && (pool_->paused() || (pool_->has_backlog() && now() >= until));
  });
}

bool Strands::run_until(std::size_t key, FutureState& goal) noexcept {
  Lock lock(mutex_);
  if (Strand* strand = this_thread.pool == pool_.get() ? table_.claim_turn_for(key) : nullptr) {
    const SideWork for_the_task_that_waits;
    drive(lock, *strand, [&](std::size_t) { return goal.settled(); });
    return true;
  }
  Strand* busy = table_.find_source(key);
  try {
    if (busy != nullptr && goal.word().has(StateWord::watched)) {
      busy->awaited.push_back(another_ref(goal));
    }
  } catch (const std::bad_alloc&) {
    // The worker is left to wait like any other thread.
  }
  return false;
}

// For a strand whose turn the pool refused. A pool that has ended did not wait for the strand, so
// what its tasks borrow may be gone, and they are dropped. If it only lacks a thread, they run.
void Strands::go_on_without_turn(Lock& lock, Strand& strand) noexcept {
  while (pool_->state() != RunState::running && has_more(lock, strand)) {
    std::unique_ptr<Entry> entry = strand.runnable().pop();
    const Unlocked unlocked(lock);
    if (dequeue(*entry) && !pool_->stopped()) {
      Result refusal = Result::of(pool_->rejection("is shut down"));
      refusal.pass_to_step(pool_->errors());
      if (JobRef* job = job_of(entry->task)) job->abandon(std::move(refusal));
    }
    entry = nullptr;
  }
  finish_here(lock, strand);
}

void Strands::finish_here(Lock& lock, Strand& strand) noexcept {
  drive(lock, strand, [](std::size_t) { return false; });
}

// Runs the strand's tasks until there are none or `gives_way(tasks done)`, and releases the lock. A
// pool that is shut down takes no further turn, so then the strand is finished here.
template <class GivesWay>
void Strands::drive(Lock& lock, Strand& strand, GivesWay gives_way) noexcept {
  const bool was_stopped = pool_->stopped();  // its turn was handed back, to be run
  RunningStrand running(shared_from_this(), strand.key);
  const TaskScope not_a_waiters(nullptr);
  bool may_give_way = true;
  for (std::size_t done = 0; has_more(lock, strand);) {
    TaskList batch;
    const Ref<StrandHooks> place = take_batch(strand, batch);
    lock.unlock();
    ExecutorHooks* const executor = place ? place.get() : &running;
    const std::size_t before = done;
    bool was_held = false;
    for (; !batch.empty() && !was_held && !(may_give_way && gives_way(done)); ++done) {
      const std::unique_ptr<Entry> entry = batch.pop();
      const Override under_place(this_thread.executor, executor);
      if (dequeue(*entry) && (was_stopped || !pool_->stopped())) run(entry->task);
      was_held = running.was_held();
    }
    let_submitter_get_ahead(batch.empty() ? done - before : 0);
    lock.lock();
    if (batch.empty()) continue;
    (place ? strand.runnable() : strand.waiting).prepend(batch);
    if (table_.is_limited()) share_waiting(lock, strand, was_held);
    if (was_held) continue;
    if (queue_turn(lock, strand)) return;
    may_give_way = false;
  }
  leave(lock, strand);
}

// Leaves the strand's waiting tasks to whichever strand is next.
void Strands::share_waiting(Lock& lock, Strand& strand, bool was_held) noexcept {
  table_.source_of(strand).waiting.prepend(strand.waiting);
  if (was_held) open_strands(lock);
}

// May release the lock meanwhile.
bool Strands::has_more(Lock& lock, Strand& strand) noexcept {
  Strand& source = table_.source_of(strand);
  for (Backoff backoff; table_.may_take(strand) && source.waiting.empty() && source.reserved > 0;) {
    const Unlocked unlocked(lock);
    backoff.pause();
  }
  if (table_.may_take(strand) && !source.waiting.empty()) strand.waiting.push(source.waiting.pop());
  return !strand.runnable().empty();
}

// For a strand with nothing to run. Releases the lock.
void Strands::leave(Lock& lock, Strand& strand) noexcept {
  if (strand.holder != nullptr) {
    strand.parked = true;
    return unlock_and_tell_waiting_workers(lock, strand);  // they now wait for its holder
  }
  const Strand::Awaited released_last = table_.erase(strand);
  lock.unlock();
}

void Strands::unlock_and_tell_waiting_workers(Lock& lock, Strand& strand) noexcept {
  const Strand::Awaited awaited = std::move(table_.source_of(strand).awaited);
  lock.unlock();
  for (const Ref<FutureState>& job : awaited) job->notify_watchers();
}

// ---- Tasks going out ----

// Frees the entry's slot. False if it was cancelled, which has done that already.
bool Strands::dequeue(Entry& entry) noexcept {
  JobRef* job = job_of(entry.task);
  if (job != nullptr && !job->leave_queue(JobRef::Next::keep)) return false;
  capacity_.free_slot();
  return true;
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

// Drops the next task, or all of them if the pool is stopped.
void Strands::skip(Lock& lock, Strand& strand) noexcept {
  do {
    auto entry = has_more(lock, strand) ? strand.runnable().pop() : nullptr;
    const Unlocked unlocked(lock);
    if (entry) dequeue(*std::exchange(entry, nullptr));
  } while (pool_->stopped() && has_more(lock, strand));
}

// Tombstones would pile up behind a slow task, so they are purged at constant cost for each.
void Strands::job_stopped(QueuedJob& job, StateWord before) noexcept {
  if (!pool_->inherited()) {
    capacity_.free_slot();
    TaskList dead;
    Lock lock(mutex_);
    ++totals_.cancelled;
    if (++cancelled_since_purge_ >= std::max(tombstones_worth_a_purge, capacity_.taken())) {
      cancelled_since_purge_ = 0;
      table_.move_tombstones_to(dead);
    }
    lock.unlock();
    while (const auto entry = dead.pop()) dequeue(*entry);
  }
  job.stop_body(before);
}

// ---- Holders ----

bool Strands::hold(StrandHooks& through, FutureState& job) noexcept {
  const Lock lock(mutex_);
  Strand& strand = table_.at(through.key());
  if (strand.holder != nullptr) return false;
  strand.holder = &job;
  strand.held_through = &through;
  return true;
}

// The step keeps its first entry too. Whichever of the two comes second finds it started.
void Strands::let_overtake(std::size_t key, Job& step) noexcept try {
  auto entry = std::make_unique_for_overwrite<Entry>();
  Lock lock(mutex_);
  Strand* held = table_.find(key);
  if (held == nullptr || held->holder == nullptr) return;
  entry->task = JobRef(*another_ref(step).detach(), JobRef::Role::loose);
  capacity_.take_slot();
  held->steps.push(std::move(entry));
  if (std::exchange(held->parked, false) && !queue_turn(lock, *held))
    go_on_without_turn(lock, *held);
} catch (const std::bad_alloc&) {
  // It waits where it is.
}

void Strands::release(std::size_t key) noexcept {
  Lock lock(mutex_);
  Strand& strand = table_.at(key);
  strand.holder = nullptr;
  strand.held_through = nullptr;
  strand.waiting.prepend(strand.steps);
  if (!std::exchange(strand.parked, false)) return;
  const Strand& source = table_.source_of(strand);
  if (strand.waiting.empty() && source.waiting.empty() && source.reserved == 0) {
    return leave(lock, strand);
  }
  if (!queue_turn(lock, strand)) go_on_without_turn(lock, strand);
}

Strands::Holder Strands::holder_of(std::size_t key) noexcept {
  const Lock lock(mutex_);
  const Strand* strand = table_.find(key);
  if (strand == nullptr || strand->holder == nullptr) return {};
  return {another_ref(*strand->holder), strand->held_through};
}

std::vector<Ref<FutureState>> Strands::holders(std::size_t key, const StrandHooks& through) {
  const Lock lock(mutex_);
  return table_.holders(key, through);
}

bool Strands::is_serial() noexcept {
  const Lock lock(mutex_);
  return table_.is_serial();
}

FlowStats Strands::stats() {
  const Lock lock(mutex_);
  return {table_.limit(), table_.size(), static_cast<std::size_t>(capacity_.taken()), totals_.waits,
          totals_.cancelled};
}

}  // namespace crewpool::detail
