#include "durable/worklist.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "durable/prefetch.hpp"

namespace crewpool::durable::detail {
namespace {

constexpr std::int64_t most_waiting_jobs = 4096;
constexpr std::int64_t most_waiting_bytes = std::int64_t{16} << 20;
// A prefetched job that has waited this long may be stuck behind a slow one.
constexpr std::chrono::seconds longest_wait{1};

template <class T>
void move_all(std::vector<T>& from, std::vector<T>& to) {
  std::ranges::move(from, std::back_inserter(to));
}

}  // namespace

Worklist::Worklist(std::size_t concurrency, Micros lease)
    : concurrency_(concurrency), lease_(lease), patience_(lease) {}

void Worklist::for_each_held(auto visit) const {
  for (const auto* runs : {&ready_, &suspects_, &admitted_}) std::ranges::for_each(*runs, visit);
  std::ranges::for_each(running_, visit);
}

void Worklist::give_back_waiting(auto chosen) {
  for (auto* runs : {&ready_, &suspects_, &admitted_}) {
    std::erase_if(*runs, [&](const RunPtr& run) {
      if (!chosen(*run)) return false;
      give_back(*run);
      return true;
    });
  }
}

void Worklist::give_back(const Run& run) {
  add_outcome(run.claim.fence(), run.claim.given_back());
  gives_back_ = true;
}

void Worklist::add(std::vector<RunPtr> runs) {
  const auto held = std::ssize(ready_);
  for (RunPtr& run : runs) {
    if (closed_) {
      give_back(*run);
    } else {
      (run->claim.start() == Claim::Start::freely ? ready_ : suspects_).push_back(std::move(run));
    }
  }
  std::ranges::inplace_merge(ready_, ready_.begin() + held, std::greater(),
                             [](const RunPtr& run) { return run->claim.priority(); });
}

void Worklist::add_outcome(const Fence& fence, Outcome outcome) {
  if (outcome.release) {
    outcomes_.releases.push_back(*std::move(outcome.release));
  } else {
    outcomes_.removals.push_back(fence);
  }
}

std::size_t Worklist::startable() const {
  const auto admitted = static_cast<std::size_t>(std::ranges::count_if(
      admitted_, [](const RunPtr& run) { return run->status.attempt_stored; }));
  if (exclusive_ || !suspects_.empty()) return admitted;
  return admitted + std::min(ready_.size(), concurrency_ - busy());
}

RunPtr Worklist::start(Instant now) {
  while (startable() > 0) {
    // Attempts are stored in order, so the stored ones are at the front.
    auto& queue =
        !admitted_.empty() && admitted_.front()->status.attempt_stored ? admitted_ : ready_;
    RunPtr run = std::move(queue.front());
    queue.pop_front();
    // A process that was frozen may get here before expire().
    if (has_expired(*run, now)) {
      lose(*run);
      give_back(*run);
      continue;
    }
    run->status.since = now;
    running_.insert(run);
    stalled_ = false;
    return run;
  }
  return nullptr;
}

void Worklist::finish(const RunPtr& run, Outcome outcome) {
  running_.erase(run);
  add_outcome(run->claim.fence(), std::move(outcome));
  gives_back_ = gives_back_ || closed_;
  stalled_ = false;
}

void Worklist::close() {
  closed_ = true;
  give_back_waiting([](const Run&) { return true; });
}

void Worklist::stop_running() {
  for (const RunPtr& run : running_) run->stop(Run::Stop::shutdown);
}

// The fifth that is left covers the delay until expire() is called, and the handler's stopping.
bool Worklist::has_expired(const Run& run, Instant now) const {
  return now - run.status.renewed_at >= lease_ * 4 / 5;
}

void Worklist::lose(Run& run) {
  if (!std::exchange(run.status.lost, true) && !run.status.cancelled) ++leases_lost_;
}

// A handler that goes on regardless is still renewed, so that nobody starts its job beside it.
void Worklist::expire(Instant now) {
  for_each_held([&](const RunPtr& run) {
    if (has_expired(*run, now)) lose(*run);
  });
  const auto is_over = [](const Run& run) { return run.status.lost || run.status.cancelled; };
  give_back_waiting(is_over);
  for (const RunPtr& run : running_) {
    if (is_over(*run)) run->stop(Run::Stop::interruption);
  }
}

bool Worklist::review(Instant now, Time database_now) {
  // An exchange that is under way may yet hand back its outcomes, or bring more jobs.
  if (!exchanging()) {
    if (busy() == 0 && !has_outcomes()) exclusive_ = false;
    admit_suspects(now, database_now);
  }
  const bool stale = give_back_stale(now);
  if (suspects_.empty()) draining_until_.reset();
  return stale;
}

// A replica with a free slot keeps one job: it is the pool that is slow, and the job's turn comes.
bool Worklist::give_back_stale(Instant now) {
  const std::deque<RunPtr>& next = suspects_.empty() ? ready_ : suspects_;
  const bool keeps_one =
      !next.empty() && (draining_until_ || (!exclusive_ && busy() < concurrency_));
  const Run* kept = keeps_one ? next.front().get() : nullptr;
  bool any = false;
  give_back_waiting([&](Run& run) {
    if (now - run.status.since < longest_wait) return false;
    any = true;
    run.status.since = now;
    return &run != kept && !run.status.attempt_stored;
  });
  stalled_ = stalled_ || any;
  return any;
}

void Worklist::admit_suspects(Instant now, Time database_now) {
  while (!suspects_.empty() && !exclusive_) {
    Run& run = *suspects_.front();
    if (run.claim.start() == Claim::Start::counted) {
      if (busy() == concurrency_) return;
    } else if (busy() == 0) {
      exclusive_ = true;
      patience_ = lease_;
      no_draining_until_ = now;
    } else if (keeps_draining(now)) {
      return;
    } else {
      add_outcome(run.claim.fence(), run.claim.postponed(database_now + lease_));
      suspects_.pop_front();
      continue;
    }
    draining_until_.reset();
    run.claim.count_attempt();
    run.status.since = now;
    admitted_.push_back(std::move(suspects_.front()));
    suspects_.pop_front();
  }
}

// Behind handlers that run for hours, a replica drains for at most a quarter of its time. Once its
// patience outlasts them, the suspect runs.
bool Worklist::keeps_draining(Instant now) {
  if (now < no_draining_until_) return false;
  if (!draining_until_) draining_until_ = now + patience_;
  if (now < *draining_until_) return true;
  draining_until_.reset();
  no_draining_until_ = now + 3 * patience_;
  patience_ *= 2;
  return false;
}

Worklist::Instant Worklist::next_renewal() const {
  Instant next = Instant::max();
  for_each_held([&](const RunPtr& run) {
    if (!run->status.gone) next = std::min<Instant>(next, run->status.renewed_at + lease_ / 3);
  });
  return next;
}

Worklist::Instant Worklist::next_review() const {
  Instant next = next_renewal();
  if (draining_until_ && !exchanging()) next = std::min(next, *draining_until_);
  for (const auto* runs : {&ready_, &suspects_}) {
    for (const RunPtr& run : *runs) next = std::min(next, run->status.since + longest_wait);
  }
  return next;
}

std::optional<Worklist::Room> Worklist::room(Instant now, std::int64_t shares) const {
  if (closed_ || exclusive_ || !suspects_.empty()) return std::nullopt;
  if (stalled_ && (waiting() > 0 || busy() == concurrency_)) return std::nullopt;
  const Room whole{static_cast<std::int64_t>(concurrency_) * slot, most_waiting_jobs,
                   most_waiting_bytes};
  Room room{whole.budget - reserved_.budget, whole.jobs - reserved_.jobs,
            whole.bytes - reserved_.bytes};
  for (const auto* runs : {&ready_, &admitted_}) {
    for (const RunPtr& run : *runs) {
      room.budget -= run->status.weight;
      room.bytes -= std::ssize(run->claim.job().payload);
      --room.jobs;
    }
  }
  for (const RunPtr& run : running_) {
    room.budget -= std::max(run->status.weight, weight_of(now - run->status.since));
  }
  if (room.budget <= 0 || room.jobs <= 0 || room.bytes <= 0) return std::nullopt;
  return Room{std::min(room.budget, whole.budget / shares),
              std::min(room.jobs, whole.jobs / shares), std::min(room.bytes, whole.bytes / shares)};
}

bool Worklist::has_writes(Instant now) const {
  return has_outcomes() || now >= next_renewal() ||
         (!admitted_.empty() && !admitted_.back()->status.attempt_stored);
}

// Every outcome goes along with a suspect's attempt. So the jobs that ended before it starts are
// stored, and are not blamed if it kills the process.
Worklist::Batch Worklist::take_writes(Instant now, bool renew_all, const Room& reserved) {
  Batch batch{std::exchange(outcomes_, {}), {}, std::exchange(gives_back_, false), reserved};
  const auto renew = [&](const RunPtr& run) {
    if (run->status.gone) return;
    batch.renewing.push_back(run);
    batch.writes.renewals.push_back(run->claim.renewal());
  };
  if (renew_all || now >= next_renewal()) {
    for_each_held(renew);
  } else {
    for (const RunPtr& run : admitted_) {
      if (!run->status.attempt_stored) renew(run);
    }
  }
  begin(batch);
  return batch;
}

Worklist::Batch Worklist::take_removals(const Room& reserved) {
  Batch batch{{std::exchange(outcomes_.removals, {}), {}, {}}, {}, false, reserved};
  begin(batch);
  return batch;
}

void Worklist::begin(const Batch& batch) {
  ++exchanges_;
  const auto [budget, jobs, bytes] = batch.reserved;
  reserved_ = {reserved_.budget + budget, reserved_.jobs + jobs, reserved_.bytes + bytes};
  if (!batch.renewing.empty()) renewing_ = true;
}

void Worklist::end(const Batch& batch) {
  --exchanges_;
  const auto [budget, jobs, bytes] = batch.reserved;
  reserved_ = {reserved_.budget - budget, reserved_.jobs - jobs, reserved_.bytes - bytes};
  if (!batch.renewing.empty()) renewing_ = false;
}

void Worklist::stored(const Batch& batch, const Renewed& renewed, Instant sent) {
  end(batch);
  if (batch.renewing.empty()) return;
  for (const RunPtr& run : batch.renewing) {
    if (const auto found = renewed.find(run->claim.fence()); found != renewed.end()) {
      run->status.renewed_at = sent;
      run->status.cancelled = found->second;
    } else {
      run->status.gone = true;
      lose(*run);
    }
  }
  // Nothing is admitted during an exchange, so each of them was in this batch or an earlier one.
  for (const RunPtr& run : admitted_) run->status.attempt_stored = true;
  expire(sent);
}

void Worklist::not_stored(Batch batch) {
  end(batch);
  move_all(batch.writes.removals, outcomes_.removals);
  move_all(batch.writes.releases, outcomes_.releases);
  gives_back_ = gives_back_ || batch.gives_back;
}

}  // namespace crewpool::durable::detail
