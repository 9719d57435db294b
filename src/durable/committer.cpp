#include "durable/committer.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "durable/checks.hpp"

namespace crewpool::durable::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t batch_jobs = 4096;
constexpr std::size_t batch_bytes = std::size_t{8} << 20;
// A commit that notifies takes a lock of the whole cluster, so a busy thread does that rarely.
constexpr auto broadcast_interval = 10ms;
constexpr auto contention_pause = 100ms;

thread_local const void* settling_for = nullptr;  // the Settling whose batch this thread has

}  // namespace

Committer::Committer(Backend& backend, ThreadPool& callbacks, Reporter& reporter,
                     const JobsOptions& options)
    : backend_(backend),
      callbacks_(callbacks),
      reporter_(reporter),
      capacity_(options.enqueue_capacity),
      byte_capacity_(options.enqueue_bytes),
      lease_(micros(options.lease)),
      outage_(1s),
      thread_([this] { work(); }) {}

Committer::~Committer() {
  const std::lock_guard lock(mutex_);
  closed_at_ = Steady::now();
  work_arrived_.notify_one();
}

std::vector<Future<Enqueued>> Committer::add(std::span<NewJob* const> jobs) {
  std::vector<Future<Enqueued>> futures;
  futures.reserve(jobs.size());
  std::unique_lock lock(mutex_);
  for (NewJob* job : jobs) {
    while (!has_room(*job)) {
      work_arrived_.notify_one();
      room_freed_.wait(lock);
    }
    futures.push_back(admit(std::move(*job)));
  }
  work_arrived_.notify_one();
  return futures;
}

std::optional<Future<Enqueued>> Committer::try_add(NewJob&& job) {
  const std::lock_guard lock(mutex_);
  if (!has_room(job)) return std::nullopt;
  work_arrived_.notify_one();
  return admit(std::move(job));
}

bool Committer::wait_idle(Steady::time_point deadline) {
  std::unique_lock lock(mutex_);
  return room_freed_.wait_until(lock, deadline, [&] { return counts_.uncommitted == 0; });
}

bool Committer::wait_settled(Steady::time_point deadline) {
  if (!wait_idle(deadline)) return false;
  if (settling_for == settling_.get()) return true;  // it would wait for itself
  std::unique_lock lock(settling_->mutex);
  return settling_->ended.wait_until(lock, deadline, [&] { return settling_->batches == 0; });
}

Committer::Counts Committer::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

// A lone job always fits, or it would wait for ever.
bool Committer::has_room(const NewJob& job) const {
  return counts_.uncommitted == 0 ||
         (counts_.uncommitted < capacity_ && bytes_ + bytes_of(job) <= byte_capacity_);
}

Future<Enqueued> Committer::admit(NewJob&& job) {
  Entry& entry = new_.emplace_back(to_insertion(std::move(job)));
  ++counts_.uncommitted;
  bytes_ += bytes_of(entry.job);
  return entry.promise.get_future();
}

// Call it under the lock.
void Committer::drop_cancelled(auto& entries) {
  const auto dropped = std::erase_if(entries, [&](const Entry& entry) {
    if (!entry.promise.stop_token().stop_requested()) return false;
    bytes_ -= bytes_of(entry.job);
    return true;
  });
  counts_.uncommitted -= dropped;
  if (dropped > 0) room_freed_.notify_all();
}

void Committer::work() {
  for (Batch batch; !(batch = next_batch()).empty();) send(std::move(batch));
}

// Empty once it is closed and nothing is left.
Committer::Batch Committer::next_batch() {
  std::unique_lock lock(mutex_);
  while (true) {
    const Steady::time_point now = Steady::now();
    if (!to_broadcast_.empty() && (new_.empty() || now >= last_broadcast_ + broadcast_interval)) {
      lock.unlock();
      broadcast();
      lock.lock();
      continue;
    }
    const auto next = std::ranges::min_element(deferred_, {}, &Deferred::until);
    const bool deferred_is_due = next != deferred_.end() && next->until <= now;
    Batch batch;
    if (deferred_is_due && (new_.empty() || !deferred_went_last_)) {
      batch = std::move(next->batch);
      deferred_.erase(next);
      deferred_went_last_ = true;
    } else if (!new_.empty()) {
      batch = take_new();
      deferred_went_last_ = false;
    } else if (closed_at_ && deferred_.empty()) {
      return {};
    } else {
      work_arrived_.wait_until(
          lock, next == deferred_.end() ? deadline_after(Duration::never()) : next->until);
    }
    drop_cancelled(batch);
    if (!batch.empty()) return batch;
  }
}

Committer::Batch Committer::take_new() {
  Batch batch;
  batch.reserve(std::min(new_.size(), batch_jobs));
  for (std::size_t bytes = 0; !new_.empty() && batch.size() < batch_jobs && bytes < batch_bytes;) {
    bytes += bytes_of(batch.emplace_back(std::move(new_.front())).job);
    new_.pop_front();
  }
  return batch;
}

// Waits out an outage here, which keeps the jobs in order.
void Committer::send(Batch batch) {
  while (!batch.empty()) {
    if (gives_up()) {
      return settle(std::move(batch),
                    "crewpool: the database did not take a job before its Jobs was destroyed");
    }
    std::vector<Insertion*> jobs;
    jobs.reserve(batch.size());
    for (Entry& entry : batch) jobs.push_back(&entry.job);
    try {
      const std::vector<std::optional<Enqueued>> results = backend_.insert(jobs);
      outage_.ended();
      return committed(std::move(batch), results);
    } catch (const DatabaseError& error) {
      if (error.kind != DatabaseError::Kind::outage) return recover(std::move(batch), error);
      reporter_.store_failed(error);
    }
    std::this_thread::sleep_until(outage_.failed());
    const std::lock_guard lock(mutex_);
    drop_cancelled(batch);
    drop_cancelled(new_);
  }
}

void Committer::recover(Batch batch, const DatabaseError& error) {
  using enum DatabaseError::Kind;
  const Steady::time_point now = Steady::now();
  if (error.kind == failed) reporter_.store_failed(error);
  if (error.kind == failed || (error.kind == refused && batch.size() == 1)) {
    return settle(std::move(batch), error.what());
  }
  if (error.kind == contended) outage_.failed();  // so that the destructor does not wait for ever
  if (batch.size() == 1) return deferred_.push_back({std::move(batch), now + contention_pause});
  const auto middle = batch.begin() + std::ssize(batch) / 2;
  Batch second(std::make_move_iterator(middle), std::make_move_iterator(batch.end()));
  batch.erase(middle, batch.end());
  deferred_.push_back({std::move(batch), now});
  deferred_.push_back({std::move(second), now});
}

void Committer::committed(Batch batch, const std::vector<std::optional<Enqueued>>& results) {
  Batch done;
  Batch again;
  done.reserve(batch.size());
  std::vector<std::string> names;
  for (std::size_t at = 0; at < batch.size(); ++at) {
    Entry& entry = (results[at] ? done : again).emplace_back(std::move(batch[at]));
    if (!results[at]) continue;
    entry.result = *results[at];
    if (entry.result.inserted && !std::ranges::contains(names, entry.job.name)) {
      names.push_back(entry.job.name);
    }
  }
  backend_.hint_locally(names);
  to_broadcast_.insert(names.begin(), names.end());
  if (!again.empty()) deferred_.push_back({std::move(again), Steady::now()});
  settle(std::move(done));
}

void Committer::settle(Batch batch, std::optional<std::string> failure) {
  {
    const std::scoped_lock locks(mutex_, settling_->mutex);
    ++settling_->batches;
    counts_.uncommitted -= batch.size();
    for (const Entry& entry : batch) {
      bytes_ -= bytes_of(entry.job);
      if (entry.result.inserted) ++counts_.inserted;
    }
    room_freed_.notify_all();
  }
  callbacks_.execute(
      [batch = std::move(batch), failure = std::move(failure), settling = settling_] mutable {
        settling_for = settling.get();
        for (Entry& entry : batch) {
          if (failure) {
            // Each future gets an exception of its own, since ThreadSanitizer cannot see the
            // reference count of one that is shared.
            std::exception_ptr error = std::make_exception_ptr(StoreError(*failure));
            entry.promise.set_exception(std::move(error));
          } else {
            entry.promise.set_value(entry.result);
          }
        }
        batch.clear();  // which reports the errors that nobody has read
        settling_for = nullptr;
        const std::lock_guard lock(settling->mutex);
        if (--settling->batches == 0) settling->ended.notify_all();
      });
}

bool Committer::gives_up() const {
  const std::lock_guard lock(mutex_);
  return closed_at_ && outage_.has_lasted(lease_, *closed_at_);
}

void Committer::broadcast() {
  const std::vector<std::string> names(to_broadcast_.begin(), to_broadcast_.end());
  to_broadcast_.clear();
  backend_.broadcast(names, deadline_after(1s));
  last_broadcast_ = Steady::now();
}

}  // namespace crewpool::durable::detail
