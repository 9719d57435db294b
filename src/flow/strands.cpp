// Tasks coming into the strands.

#include "flow/strands.hpp"

#include <algorithm>
#include <stop_token>
#include <string>

#include "future/job_of.hpp"
#include "pool/pool.hpp"
#include "task/require.hpp"
#include "task/thresholds.hpp"

namespace crewpool::detail {

Strands::Strands(ThreadPool& pool, const SerialOptions& options)
    : pool_(PoolAccess::pool(pool)),
      capacity_(static_cast<std::int64_t>(std::min<std::uint64_t>(options.capacity, INT64_MAX))),
      blocks_(options.when_full == WhenFull::block) {
  if (capacity_ == 0) throw_invalid("capacity", "0", "it must be at least 1");
  if (!blocks_ && options.when_full != WhenFull::reject) {
    throw_invalid("when_full", std::to_string(static_cast<int>(options.when_full)),
                  "this executor takes only block or reject");
  }
}

void Strands::post(std::size_t key, Task& task) {
  require_body(task);
  if (!pool_->would_admit()) std::rethrow_exception(pool_->rejection("is shut down"));
  pool_->wrap(task);
  auto entry = std::make_unique<Entry>(Recycled{}, std::move(task));
  Lock lock(mutex_);
  if (!has_room()) [[unlikely]] {
    const auto outlives_the_wait = shared_from_this();
    Lock released_first = std::move(lock);
    take_place_when_full(released_first);
    return append(released_first, key, entry);
  }
  ++taken_;
  append(lock, key, entry);
}

// The strand has its turn before the task is built, so that a refused body is never moved from.
bool Strands::offer(std::size_t key, LazyTask build) {
  if (!pool_->would_admit()) return false;
  auto entry = std::make_unique_for_overwrite<Entry>();
  Lock lock(mutex_);
  if (!has_room()) return false;
  const auto [strand_of_key, is_new] = is_limited_ ? std::pair(&backlog_, false) : emplace(key);
  Strand& strand = *strand_of_key;
  ++taken_;
  if (is_limited_ && !open_strand(lock)) return lock.unlock(), free_place(), false;
  ++strand.promised;
  if (!is_new) {
    lock.unlock();
  } else if (!queue_turn(lock, key, strand)) {
    --strand.promised;
    finish_here(lock, key, strand);  // as in append()
    free_place();
    return false;
  }

  try {
    entry->task = build();
    pool_->wrap(entry->task);
  } catch (...) {
    free_place();
    lock.lock();
    --strand.promised;
    lock.unlock();
    throw;
  }
  lock.lock();
  --strand.promised;
  strand.waiting.push(std::move(entry));
  return true;
}

bool Strands::resume(const StrandHooks& through, Task& step, Ref<FutureState>& ahead) noexcept try {
  if (pool_->inherited()) return false;
  const auto outlives_the_turn = shared_from_this();
  const std::size_t key = through.key();
  auto entry = std::make_unique_for_overwrite<Entry>();
  Lock lock(mutex_);
  const bool needs_own_place = concurrency_ > 1 && !job_of(step)->job().is_step();
  if (const Strand* own = find(key);
      is_limited_ && (own == nullptr || own->held_through != &through || needs_own_place)) {
    if (own != nullptr && own->holder != nullptr && concurrency_ == 1)
      ahead = another_ref(*own->holder);
    if (!open_strand(lock)) return false;
    ++taken_;
    entry->task = std::move(step);
    backlog_.waiting.push(std::move(entry));
    return true;
  }
  const auto [strand_of_key, is_new] = emplace(key);
  Strand& strand = *strand_of_key;
  const bool is_holders = strand.held_through == &through;
  if (strand.holder != nullptr && !is_holders) ahead = another_ref(*strand.holder);
  ++taken_;
  entry->task = std::move(step);
  (is_holders ? strand.steps : strand.waiting).push(std::move(entry));
  const bool needs_turn = is_new || (is_holders && std::exchange(strand.parked, false));
  if (!needs_turn || queue_turn(lock, key, strand)) return true;

  // Its entry is the first, in whichever list a release has left it.
  step = std::move(strand.runnable().pop()->task);
  go_on_without_turn(lock, key, strand);
  free_place();
  return false;
} catch (const std::bad_alloc&) {
  return false;
}

std::pair<Strands::Strand*, bool> Strands::emplace(std::size_t key) {
  const auto [found, is_new] = strands_.try_emplace(key);
  return {&found->second, is_new};
}

// A limited executor that allows one strand has that one for every key.
Strands::Strand* Strands::find(std::size_t key) noexcept {
  if (is_limited_ && concurrency_ == 1 && strands_.size() == 1) return &strands_.begin()->second;
  const auto found = strands_.find(key);
  return found != strands_.end() ? &found->second : nullptr;
}

// Sees to it that a strand will take the next entry of the backlog. May release the lock meanwhile.
bool Strands::open_strand(Lock& lock) noexcept {
  if (strands_.size() >= concurrency_) return ++totals_.waits, true;
  const std::size_t key = ++last_key_;
  Strand* strand = nullptr;
  try {
    strand = emplace(key).first;
  } catch (const std::bad_alloc&) {
    return !strands_.empty();
  }
  ++backlog_.promised;
  const bool has_turn = queue_turn(lock, key, *strand);
  if (has_turn) lock.lock();
  --backlog_.promised;
  if (has_turn) return true;
  go_on_without_turn(lock, key, *strand);  // others may have counted on it meanwhile
  lock.lock();
  return false;
}

void Strands::set_concurrency(std::size_t concurrency) {
  if (concurrency == 0) throw_invalid("concurrency", "0", "it must be at least 1");
  const auto outlives_the_turns = shared_from_this();
  Lock lock(mutex_);
  if (!is_limited_) is_limited_ = true;
  concurrency_ = concurrency;
  open_strands(lock, static_cast<std::size_t>(waiting()));
}

void Strands::open_strands(Lock& lock, std::size_t most) noexcept {
  while (most > 0 && strands_.size() < concurrency_ && open_strand(lock)) --most;
}

bool Strands::is_serial() noexcept {
  const Lock lock(mutex_);
  return concurrency_ == 1 && (!is_limited_ || strands_.size() <= 1);
}

FlowStats Strands::stats() {
  const Lock lock(mutex_);
  return {concurrency_, strands_.size(), static_cast<std::size_t>(waiting()), totals_.waits,
          totals_.cancelled};
}

bool Strands::has_room() noexcept {
  if (taken_ - known_freed_ >= capacity_) known_freed_ = freed_.load(relaxed) / 2;
  return taken_ - known_freed_ < capacity_;
}

std::int64_t Strands::waiting() const noexcept { return taken_ - freed_.load(relaxed) / 2; }

void Strands::take_place_when_full(Lock& lock) {
  if (!blocks_) {
    throw Rejected("crewpool: a " + std::string(is_limited_ ? "limited" : "serial") +
                   " executor on pool " + in_quotes(pool_->name()) + " is full (queued " +
                   std::to_string(waiting()) + ")");
  }
  WaitForEdge edge;
  if (!edge.try_add(WaitForNode::of_this_thread, pool_->wait_for_node())) {  // it would deadlock
    ++taken_;
    return;
  }
  const std::int64_t seen = 2 * known_freed_;
  lock.unlock();
  RoomWaiter waiter;
  waiter.stay_away(capacity_, never, [&] { return freed_.load(relaxed) > seen + 1; });
  const bool has_place = await_place();
  if (has_place && pool_->would_admit()) return lock.lock();
  if (has_place) free_place();
  std::rethrow_exception(pool_->rejection("is shut down"));
}

// After a shutdown the waiting tasks make room by running. After a stop they may never.
bool Strands::await_place() {
  const std::stop_callback on_stop(pool_->stop_token(), [this] {
    const Lock lock(mutex_);
    blocked_.wake_all();
  });
  Lock lock(mutex_);
  while (!has_room()) {
    if (pool_->state() >= RunState::stop) return false;
    freed_.fetch_or(1, relaxed);
    if (!has_room()) blocked_.wait(lock);
  }
  ++taken_;
  return true;
}

// The entry has its place. If this throws, the place is freed and the entry is the caller's again.
void Strands::append(Lock& lock, std::size_t key, std::unique_ptr<Entry>& entry) {
  if (is_limited_ && !open_strand(lock)) {
    lock.unlock();
    free_place();
    std::rethrow_exception(pool_->rejection("could not take a limited executor's task"));
  }
  const auto [strand_of_key, is_new] = [&] {
    try {
      return is_limited_ ? std::pair(&backlog_, false) : emplace(key);
    } catch (...) {
      lock.unlock();
      free_place();
      throw;
    }
  }();
  Strand& strand = *strand_of_key;
  if (JobRef* job = job_of(entry->task); job != nullptr && job->unshared()) job->enqueue(*this);
  if (!is_new) [[likely]] {
    return strand.waiting.push(std::move(entry));
  }

  // Once it has a turn, its task may destroy the executor.
  const auto outlives_the_turn = shared_from_this();
  Lock released_first = std::move(lock);
  strand.waiting.push(std::move(entry));
  if (queue_turn(released_first, key, strand)) return;
  // The pool has shut down just now, or has no thread. Tasks that came in behind this one were
  // accepted, so they run here.
  entry = strand.waiting.pop();
  finish_here(released_first, key, strand);
  leave_strand(*entry);
  std::rethrow_exception(pool_->rejection("could not take a serial executor's task"));
}

void Strands::free_place() noexcept {
  if ((freed_.fetch_add(2, relaxed) & 1) == 0) return;
  const Lock lock(mutex_);
  freed_.fetch_and(~std::int64_t{1}, relaxed);
  blocked_.wake_all();
}

void Strands::job_stopped(QueuedJob& job, StateWord before) noexcept {
  if (!pool_->inherited()) forget_cancelled();
  job.stop_body(before);
}

// Cancelled entries would pile up behind a slow task, so they are purged at constant cost for each.
void Strands::forget_cancelled() noexcept {
  free_place();
  Entries dead;
  Lock lock(mutex_);
  ++totals_.cancelled;
  if (++cancelled_since_purge_ < std::max(tombstones_worth_a_purge, waiting())) return;
  cancelled_since_purge_ = 0;
  const auto purge = [&](Strand& strand) {
    Entries all;
    all.append(strand.waiting);
    while (auto entry = all.pop()) {
      const JobRef* job = job_of(entry->task);
      (job != nullptr && job->is_tombstone() ? dead : strand.waiting).push(std::move(entry));
    }
  };
  purge(backlog_);
  for (auto& [key, strand] : strands_) purge(strand);
  lock.unlock();
  while (const auto entry = dead.pop()) leave_strand(*entry);
}

std::size_t Strands::queued() {
  const Lock lock(mutex_);
  return static_cast<std::size_t>(waiting());
}

std::size_t Strands::busy_keys() {
  const Lock lock(mutex_);
  return strands_.size();
}

}  // namespace crewpool::detail
