#include "flow/lane_hooks.hpp"

#include "flow/lanes.hpp"
#include "future/graph.hpp"
#include "future/job_of.hpp"

namespace crewpool::detail {

ExecutorHooks& LaneHooks::pool() const noexcept { return lanes_->pool().executor(); }

const void* LaneHooks::identity() const noexcept {
  return static_cast<const JobQueue*>(lanes_.get());
}

// What the holder's own group spawns is part of the holder, if there is no other place to be had.
void LaneHooks::submit(Task job, const TaskOptions& /*options*/) {
  if (!place_holder() || !lanes_->is_serial()) return lanes_->post(key_, job);
  decorate(job_of(job)->job());
  if (!resume(job)) std::rethrow_exception(rejection());
}

bool LaneHooks::try_submit(LazyTask job, const TaskOptions& options) {
  if (!place_holder() || !lanes_->is_serial()) return lanes_->offer(key_, job);
  submit(job(), options);
  return true;
}

bool LaneHooks::resume(Task& step) noexcept {
  const Ref<Job> job = another_ref(job_of(step)->job());
  Ref<FutureState> ahead;
  if (!lanes_->resume(*this, step, ahead)) return false;
  job->notify_watchers();  // a worker may now be able to run it
  if (ahead) break_cycle(*ahead, *job);
  return true;
}

// It cannot go before the tasks ahead of it, so a waiting worker runs those too. One that waits
// inside a task of this very lane runs a step as a part of that task.
bool LaneHooks::help(Job& job) {
  if (!job.word().ready()) return false;
  if (!job.is_step() || !RunningLane::includes(*lanes_, key_)) return lanes_->run_until(key_, job);
  Task step = JobRef(*another_ref(job).detach(), JobRef::Role::loose);
  const SideWork for_the_task_that_waits;
  const TaskScope not_the_waiters(nullptr);
  const Override<ExecutorHooks*> as_executor(this_thread.executor, this);
  lanes_->pool().run_in_place(step);
  return true;
}

void LaneHooks::list_inputs(FutureState::Inputs& inputs) {
  for (Ref<FutureState>& holder : lanes_->holders(key_, *this))
    inputs.add_shared(std::move(holder), Event::finished);
}

bool LaneHooks::waits_for(const FutureState* holder) noexcept {
  if (holder == nullptr) return RunningLane::includes(*lanes_, key_) && lanes_->is_serial();
  const Lanes::Holder now = lanes_->holder_of(key_);
  return now.job.get() == holder && now.through != this && lanes_->is_serial();
}

void LaneHooks::let_overtake(Job& step) noexcept { lanes_->let_overtake(key_, step); }

void LaneHooks::release_place() noexcept { lanes_->release(key_); }

Ref<FutureState> LaneHooks::place_holder() noexcept {
  auto [holder, through] = lanes_->holder_of(key_);
  return through == this ? std::move(holder) : Ref<FutureState>();
}

bool RunningLane::includes(const Lanes& lanes, std::size_t key) noexcept {
  for (const RunningLane* lane = innermost; lane != nullptr; lane = lane->outer_) {
    if (lane->lanes_.get() == &lanes && lanes.serves(lane->key_, key)) return true;
  }
  return false;
}

Ref<ExecutorHooks> RunningLane::hold_place(FutureState& holder) {
  Ref<LaneHooks> place(new LaneHooks(lanes_, key_));
  if (!lanes_->hold(*place, holder)) return {};
  was_taken_ = true;
  return place;
}

}  // namespace crewpool::detail
