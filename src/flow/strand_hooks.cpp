#include "flow/strand_hooks.hpp"

#include "flow/strands.hpp"
#include "future/job_of.hpp"
#include "future/places.hpp"

namespace crewpool::detail {

ExecutorHooks& StrandHooks::pool() const noexcept { return strands_->pool().executor(); }

const void* StrandHooks::identity() const noexcept {
  return static_cast<const JobQueue*>(strands_.get());
}

// A task that the holder's own group spawns could never start behind the holder on a serial strand,
// so there it runs as one of the holder's steps.
void StrandHooks::submit(Task job, const TaskOptions& /*options*/) {
  if (!place_holder() || !strands_->is_serial()) return strands_->post(key_, job);
  decorate(job_of(job)->job());
  if (!resume(job)) std::rethrow_exception(rejection());
}

bool StrandHooks::try_submit(LazyTask job, const TaskOptions& options) {
  if (!place_holder() || !strands_->is_serial()) return strands_->offer(key_, job);
  submit(job(), options);
  return true;
}

bool StrandHooks::resume(Task& step) noexcept {
  const Ref<Job> job = another_ref(job_of(step)->job());
  Ref<FutureState> ahead;
  if (!strands_->resume(*this, step, ahead)) return false;
  job->notify_watchers();  // a worker may now be able to run it
  if (ahead) break_cycle(*ahead, *job);
  return true;
}

// The job cannot overtake the tasks ahead of it, so a waiting worker runs those too. A worker that
// waits inside a task of this very strand runs a step as a part of that task.
bool StrandHooks::help(Job& job) {
  if (!job.word().ready()) return false;
  if (!job.is_step() || !RunningStrand::includes(*strands_, key_))
    return strands_->run_until(key_, job);
  Task step = JobRef(*another_ref(job).detach(), JobRef::Role::loose);
  const SideWork for_the_task_that_waits;
  const TaskScope not_the_waiters(nullptr);
  const Override<ExecutorHooks*> as_executor(this_thread.executor, this);
  strands_->pool().run_in_place(step);
  return true;
}

void StrandHooks::list_inputs(FutureState::Inputs& inputs) {
  for (Ref<FutureState>& holder : strands_->holders(key_, *this))
    inputs.add_shared(std::move(holder), Event::finished);
}

bool StrandHooks::waits_for(const FutureState* holder) noexcept {
  if (holder == nullptr) return RunningStrand::includes(*strands_, key_) && strands_->is_serial();
  const Strands::Holder now = strands_->holder_of(key_);
  return now.job.get() == holder && now.through != this && strands_->is_serial();
}

void StrandHooks::let_overtake(Job& step) noexcept { strands_->let_overtake(key_, step); }

void StrandHooks::release_place() noexcept { strands_->release(key_); }

Ref<FutureState> StrandHooks::place_holder() noexcept {
  auto [holder, through] = strands_->holder_of(key_);
  return through == this ? std::move(holder) : Ref<FutureState>();
}

bool RunningStrand::includes(const Strands& strands, std::size_t key) noexcept {
  for (const RunningStrand* strand = innermost; strand != nullptr; strand = strand->outer_) {
    if (strand->strands_.get() == &strands && strands.serves(strand->key_, key)) return true;
  }
  return false;
}

Ref<ExecutorHooks> RunningStrand::hold_place(FutureState& holder) {
  Ref<StrandHooks> place(new StrandHooks(strands_, key_));
  if (!strands_->hold(*place, holder)) return {};
  was_held_ = true;
  return place;
}

}  // namespace crewpool::detail
