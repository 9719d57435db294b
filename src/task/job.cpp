#include <crewpool/task/job.hpp>

#include "task/task_access.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

struct Job::Envelope : Recycled {
  Task task;
};

Job::~Job() { delete envelope_.load(relaxed); }  // the reference count orders it

Task Job::contents() {
  if (Task envelope = take_envelope()) return envelope;
  retain();
  return JobRef(*this, JobRef::Stage::opening);
}

void Job::wrap(Task envelope) {
  envelope_.store(new Envelope{{}, std::move(envelope)}, release);  // pairs with take_envelope()
}

// Relaxed: the word orders it. A canceller claims the job before it takes the envelope, and a claim
// that comes before that one happens before the taking. So whoever finds the envelope gone fails to
// claim the job, and never runs the body undecorated.
bool Job::wrapped() const noexcept { return envelope_.load(relaxed) != nullptr; }

Task Job::take_envelope() noexcept {
  if (!wrapped()) return {};
  const std::unique_ptr<Envelope> envelope(envelope_.exchange(nullptr, acquire));
  return envelope ? std::move(envelope->task) : Task();
}

Context Job::envelope_context() const noexcept {
  Envelope* envelope = envelope_.load(relaxed);  // published with the job
  return envelope != nullptr ? TaskAccess::context(envelope->task) : Context();
}

// The job counts as running, and a capture's destructor may call cancel_and_wait() on it.
void Job::drop_claimed_body() noexcept {
  const RunningBody body(this);
  drop_body();
}

// The envelope goes either way, since it holds a reference to the job.
bool Job::drop_unless_claimed() noexcept {
  if (!claim()) {
    take_envelope();
    return false;
  }
  const RunningBody cannot_wait_for_itself(this);  // from a capture's or context value's destructor
  take_envelope();
  drop_body();
  return true;
}

bool Job::unqueue(std::uint32_t also_set) noexcept {
  const auto is_queued = [](std::uint32_t word) { return (word & queued) != 0; };
  return is_queued(
      update(is_queued, [=](std::uint32_t word) { return (word & ~queued) | also_set; }));
}

bool Job::give_back_claim() noexcept {
  return is_pending(
      update(is_pending, [](std::uint32_t word) { return word & ~(claimed | running); }));
}

void Job::finish_run(Outcome outcome) noexcept {
  note_ending(outcome);
  finish(outcome);
}

void Job::on_cancel(std::uint32_t before) noexcept {
  if (before & claimed) return request_stop();
  take_envelope();
  drop_body();
}

void PoolJob::on_cancel(std::uint32_t before) noexcept {
  if ((before & queued) == 0) return end_body(before);
  home_.load(relaxed)->job_cancelled(*this, before);  // published with `queued`
}

bool PoolJob::help() {
  WorkerHome* home = this_thread.home;
  // Relaxed: unqueue() confirms a yes, and whoever is about to sleep asks again after settled().
  if ((word_.load(relaxed) & queued) == 0 || home_.load(relaxed) != home) return false;
  if (!unqueue(0)) return false;
  retain();
  // Read again: it may just have been handed back and resubmitted, and that pool must be told.
  pool().run_out_of_turn(JobRef(*this, JobRef::Stage::loose));
  return true;
}

void JobRef::operator()() {
  if (Task envelope = unwrap()) return envelope();
  Job* job = std::exchange(job_, nullptr);
  if (job == nullptr) return;  // a body runs at most once
  if (stage_ != Stage::claimed && !job->claim()) return job->unref();
  const RunningBody body(job, /*is_whole_task=*/stage_ == Stage::claimed);
  job->perform();
}

Task JobRef::unwrap() noexcept {
  if (job_ == nullptr || stage_ == Stage::claimed || stage_ == Stage::opening) return {};
  Task envelope = job_->take_envelope();
  if (envelope) std::exchange(job_, nullptr)->unref();
  return envelope;
}

void JobRef::abandon(std::exception_ptr reason) noexcept {
  Job* job = std::exchange(job_, nullptr);
  if (job == nullptr) return;
  const auto store_outcome = [&] {
    if (!reason) return Outcome::cancelled;
    // Moved, so that the reader is its last owner: ThreadSanitizer cannot see its reference count.
    const Outcome outcome = job->store_error(std::move(reason));
    job->dismiss_failure();  // a refusal is a fate, not an error
    return outcome;
  };
  // An opening leaves the envelope alone: a worker would take the job for one that has no envelope.
  if (stage_ == Stage::opening && !job->claim()) return job->unref();
  if (stage_ == Stage::claimed || stage_ == Stage::opening) {
    job->drop_claimed_body();
    job->finish(store_outcome());
  } else {
    // Only a custom queue that fails to take it destroys an enlisted job.
    if (stage_ == Stage::enlisted && !job->unqueue(0)) {
      static_cast<PoolJob*>(job)->pool().tombstone_lost();
    }
    job->finish_unrun(store_outcome);
  }
}

void JobRef::enlist(JobHome& home) noexcept {
  // One that has run is no job any more, and the job behind an opening may be queued elsewhere.
  if (!unshared() && (job_ == nullptr || stage_ == Stage::opening || !job_->is_pool_job())) return;
  static_cast<PoolJob*>(job_)->home_.store(&home, relaxed);  // published with `queued`
  if (unshared() && !job_->wrapped()) {
    job_->word_.store(job_->word_.load(relaxed) | Job::queued, relaxed);  // published by the queue
    stage_ = Stage::enlisted;
    return;
  }
  const auto unclaimed = [](std::uint32_t word) { return (word & Job::claimed) == 0; };
  const std::uint32_t before =
      job_->update(unclaimed, [](std::uint32_t word) { return word | Job::queued; });
  stage_ = unclaimed(before) ? Stage::enlisted : Stage::loose;
  // A waiting worker may now be able to run it.
  if (before & Job::sleepers) job_->rouse_sleepers();
}

bool JobRef::is_tombstone() const noexcept {
  // Relaxed: `queued` is never set again while this entry exists.
  return stage_ == Stage::enlisted && (job_->word_.load(relaxed) & Job::queued) == 0;
}

bool JobRef::leave_queue(Next next) noexcept {
  if (try_leave_queue(next)) return true;
  std::exchange(job_, nullptr)->unref();
  return false;
}

bool JobRef::try_leave_queue(Next next) noexcept {
  if (stage_ != Stage::enlisted) return true;
  const bool claims = next == Next::run && !job_->wrapped();
  if (!job_->unqueue(claims ? Job::claimed | Job::running : 0)) return false;
  stage_ = claims ? Stage::claimed : Stage::loose;
  return true;
}

}  // namespace crewpool::detail
