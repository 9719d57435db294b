#include <crewpool/future/detail/job.hpp>
#include <crewpool/platform/on_exit.hpp>

#include <bit>
#include <memory>
#include <optional>
#include <utility>

#include "future/job_of.hpp"
#include "future/paused_queues.hpp"
#include "task/context_label.hpp"
#include "task/task_access.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

// ---- Job ----

struct Job::Wrapper : Recycled {
  Task task;
};

Job::~Job() {
  if (attached_.load(relaxed) == 0) return;  // the reference count orders it
  take_context();
  take_wrapper();
}

Task Job::contents() {
  if (Task wrapper = take_wrapper()) return wrapper;
  retain();
  Task body = JobRef(*this, JobRef::Role::inner);
  TaskAccess::context(body) = take_context();
  return body;
}

void Job::wrap(Task wrapper) {
  JobRef* body = job_of(wrapper);
  if (body == nullptr || !body->is_inside(*this)) {
    return attach(std::bit_cast<std::uintptr_t>(new Wrapper{{}, std::move(wrapper)}));
  }
  body->detach();
  unref();
  if (Context& context = TaskAccess::context(wrapper)) attach(std::move(context));
}

void Job::attach(Context context) noexcept {
  attach(std::bit_cast<std::uintptr_t>(context.detach()) | context_tag);
}

void Job::attach(std::uintptr_t word) noexcept {
  attached_.store(word, release);  // pairs with take()
}

// A job that was handed back keeps the context that it first came with.
void Job::wrap_in_context() {
  if (this_thread.context == nullptr) return;
  if (attached_.load(relaxed) == 0) return attach(Context::current());
  Task wrapper = contents();
  Context& context = TaskAccess::context(wrapper);
  ContextLabel::detach(context);
  if (!context) context = Context::current();
  wrap(std::move(wrapper));
}

// Relaxed: the word orders it. A stopper starts the job before it takes the wrapper, so whoever
// finds the wrapper gone fails to start the job, and never runs the body undecorated.
bool Job::wrapped() const noexcept {
  const std::uintptr_t word = attached_.load(relaxed);
  return word != 0 && (word & context_tag) == 0;
}

// Returns the pointer if it has that tag, and otherwise 0.
std::uintptr_t Job::take(Tag tag) noexcept {
  for (std::uintptr_t word = attached_.load(relaxed); word != 0 && (word & context_tag) == tag;) {
    if (attached_.compare_exchange_weak(word, 0, acquire, relaxed)) return word - tag;
  }
  return 0;
}

Task Job::take_wrapper() noexcept {
  const std::unique_ptr<Wrapper> wrapper(std::bit_cast<Wrapper*>(take(wrapper_tag)));
  return wrapper ? std::move(wrapper->task) : Task();
}

Context Job::take_context() noexcept {
  return Context(std::bit_cast<const ContextValues*>(take(context_tag)));
}

// Relaxed: it is published with the job.
const ContextValues* Job::bare_context() const noexcept {
  const std::uintptr_t word = attached_.load(relaxed);
  return (word & context_tag) != 0 ? std::bit_cast<const ContextValues*>(word - context_tag)
                                   : nullptr;
}

Context Job::take_context_as_owner() noexcept {
  const ContextValues* context = bare_context();
  if (context != nullptr) attached_.store(0, relaxed);
  return Context(context);
}

Context Job::wrapper_context() const noexcept {
  if (wrapped()) return TaskAccess::context(std::bit_cast<Wrapper*>(attached_.load(relaxed))->task);
  return Context::copy_of(bare_context());
}

void Job::drop_unrun() noexcept {
  const TaskScope dropping(this);
  take_context();
  if (wrapped()) take_wrapper();
  drop_body();
}

bool Job::dequeue(bool starts) noexcept {
  const auto is_queued = [](StateWord word) { return word.has(StateWord::queued); };
  return is_queued(update(
      is_queued, [=](StateWord word) { return starts ? word.dequeue().start() : word.dequeue(); }));
}

void Job::on_stop(StateWord before) noexcept { before.ready() ? drop_unrun() : request_stop(); }

// ---- QueuedJob ----

void QueuedJob::on_stop(StateWord before) noexcept {
  if (!before.has(StateWord::queued)) return stop_body(before);
  queue_.load(relaxed)->job_stopped(*this, before);
}

bool QueuedJob::help() {
  if (!word().has(StateWord::queued) || queue_.load(relaxed) != this_thread.pool) return false;
  this_thread.pool->let_free_workers_take(*this);
  if (!leave_queue()) return false;
  retain();
  // Read again: it may just have been handed back and resubmitted, and that pool must be told.
  pool().run_out_of_turn(JobRef(*this, JobRef::Role::loose));
  return true;
}

bool QueuedJob::is_advancing() noexcept {
  const JobQueue* queue = queue_.load(relaxed);
  return !word().ready() || (queue != nullptr && !PausedQueue::is_paused(queue));
}

bool QueuedJob::completes_on(const ExecutorHooks& executor) const noexcept {
  const JobQueue* queue = queue_.load(relaxed);
  return queue != nullptr && queue == executor.identity();
}

// ---- ExecutorJob ----

bool ExecutorJob::help() { return executor_ ? executor_->help(*this) : QueuedJob::help(); }

void ExecutorJob::list_inputs(Inputs& inputs) {
  if (executor_ && word().ready()) executor_->list_inputs(inputs);
}

bool ExecutorJob::is_advancing() noexcept {
  if (!executor_) return QueuedJob::is_advancing();
  return !word().ready() || executor_->is_advancing();
}

bool ExecutorJob::is_queued_behind(const FutureState* holder) noexcept {
  return executor_ && word().ready() && executor_->waits_for(holder);
}

// ---- JobRef ----

void JobRef::operator()() {
  if (job_ == nullptr) return;  // a body runs at most once
  if (role_ != Role::started) [[unlikely]] {
    return start_and_run();
  }
  job_->prefetch_listener();
  run(job_->take_context_as_owner());
}

[[gnu::noinline]] void JobRef::start_and_run() {
  if (Task wrapper = role_ != Role::inner ? job_->take_wrapper() : Task()) {
    JobRef outer(*std::exchange(job_, nullptr), Role::loose);
    const OnExit afterwards{[&] {
      outer.hand_to_user();  // in case the decorator has kept the body for later
      std::exchange(outer.job_, nullptr)->unref();
    }};
    return wrapper();
  }
  job_->start() ? run(job_->take_context()) : abandon(Outcome::cancelled);
}

void JobRef::run(Context context) noexcept {
  Job* job = std::exchange(job_, nullptr);
  std::optional<ContextSwap> its_own;
  if (context) its_own.emplace(std::move(context));
  TaskScope task(job);
  task.is_whole_task = role_ == Role::started;
  job->perform(task);
}

Task JobRef::unwrap() noexcept {
  if (job_ == nullptr || role_ == Role::inner) return {};
  if (Context context = job_->take_context()) {
    Task task = std::move(*this);
    TaskAccess::context(task) = std::move(context);
    return task;
  }
  if (role_ == Role::started) return {};
  Task wrapper = job_->take_wrapper();
  if (wrapper) std::exchange(job_, nullptr)->unref();
  return wrapper;
}

void JobRef::abandon(Result&& result) noexcept {
  Job* job = std::exchange(job_, nullptr);
  if (job == nullptr) return;
  // Only a custom queue that fails to take it destroys a queued job.
  if (role_ == Role::queued && !job->dequeue(/*starts=*/false)) {
    static_cast<QueuedJob*>(job)->pool().tombstone_lost();
  }
  if (role_ == Role::started || job->start()) {
    const TaskScope dropping(job);
    // An inner one leaves the wrapper alone: a worker would take the job for one that has none.
    role_ == Role::inner ? job->drop_body() : job->drop_unrun();
    return job->end(std::move(result));
  }
  result.dismiss();
  const Ref<Job> ours(job);
  if (role_ != Role::inner) {
    job->take_wrapper();  // it holds a reference
  } else if (this_thread.task == nullptr || this_thread.task->state != job) {
    job->cancel();  // a step's decorator has used up its body before its input was there
  }
}

void JobRef::refuse(std::exception_ptr reason) noexcept {
  // Moved, so that the reader is its last owner: ThreadSanitizer cannot see its reference count.
  Result result = Result::of(std::move(reason));
  result.dismiss();
  abandon(std::move(result));
}

void JobRef::hand_to_user() noexcept {
  if (unshared()) role_ = Role::loose;
  if (role_ != Role::loose || spent() || !job_->can_be_queued()) return;
  static_cast<QueuedJob*>(job_)->queue_.store(nullptr, relaxed);
}

void JobRef::enqueue(JobQueue& queue) noexcept {
  // One that has run is no job any more, and the job behind an inner one may be queued elsewhere.
  if (!unshared() && (job_ == nullptr || role_ == Role::inner || !job_->can_be_queued())) return;
  static_cast<QueuedJob*>(job_)->queue_.store(&queue, relaxed);
  if (unshared() && !job_->wrapped()) {
    job_->word_.store(StateWord(job_->word_.load(relaxed)).enqueue().bits(), relaxed);
    role_ = Role::queued;  // published by the queue
    return;
  }
  const StateWord before = job_->update([](StateWord word) { return word.ready(); },
                                        [](StateWord word) { return word.enqueue(); });
  role_ = before.ready() ? Role::queued : Role::loose;
  if (before.has(StateWord::watched)) job_->notify_watchers();  // one may now be able to run it
}

bool JobRef::is_tombstone() const noexcept {
  // Relaxed: `queued` is never set again while this entry exists.
  return role_ == Role::queued && !StateWord(job_->word_.load(relaxed)).has(StateWord::queued);
}

bool JobRef::leave_queue(Next next) noexcept {
  if (try_leave_queue(next)) return true;
  std::exchange(job_, nullptr)->unref();
  return false;
}

bool JobRef::try_leave_queue(Next next) noexcept {
  if (role_ != Role::queued) return true;
  const bool starts = next == Next::run && !job_->wrapped();
  if (!job_->dequeue(starts)) return false;
  role_ = starts ? Role::started : Role::loose;
  return true;
}

}  // namespace crewpool::detail
