#include "pool/task_wrapper.hpp"

#include "pool/task_label.hpp"
#include "pool/worker.hpp"
#include "task/quotes.hpp"
#include "task/require.hpp"

namespace crewpool::detail {

bool TaskWrapper::is_needed(const TaskOptions& how) const noexcept {
  return this_thread.context != nullptr || adds_more_than_context(how);
}

bool TaskWrapper::adds_more_than_context(const TaskOptions& how) const noexcept {
  return decorator_ || how.queue_deadline != Duration::never() || keeps_name_inside(how);
}

// A worker may come to wait for a job that it submits, and would then run it without its entry.
bool TaskWrapper::keeps_name_inside(const TaskOptions& how) const noexcept {
  return !how.name.empty() && pool_.monitor_of_this_thread() != nullptr;
}

[[gnu::noinline]] void TaskWrapper::wrap(Task& task, const TaskOptions& how) {
  if (!is_needed(how)) return;
  if (const JobRef* job = job_of(task); job != nullptr && job->may_wrap()) {
    return wrap(job->job(), how);
  }
  task = wrapped(std::move(task), how, nullptr);
}

void TaskWrapper::wrap(Job& job, const TaskOptions& how) {
  if (!adds_more_than_context(how)) return job.wrap_in_context();
  Task wrapper = wrapped(job.contents(), how, &job);
  if (keeps_name_inside(how)) TaskLabel::attach(wrapper, how.name, never);
  job.wrap(std::move(wrapper));
}

// `job` is the one inside `task`, if that is known.
Task TaskWrapper::wrapped(Task task, const TaskOptions& how, Job* job) {
  // A task that was handed back keeps the context that it first came with.
  TaskLabel::detach(task);
  Context context = std::move(TaskAccess::context(task));
  if (!context) context = Context::current();
  if (how.queue_deadline != Duration::never()) {
    task = with_deadline(std::move(task), how.queue_deadline, job);
  }
  if (decorator_) {
    task = decorator_(std::move(task));
    require_decorated(task);
  }
  TaskAccess::context(task) = std::move(context);
  return task;
}

Task TaskWrapper::with_deadline(Task task, Duration patience, Job* job) {
  // An earlier wrapper hides the job, which must be told why it does not run.
  auto hidden = job != nullptr && job_of(task) == nullptr ? another_ref(*job) : Ref<Job>();
  return [this, task = std::move(task), hidden = std::move(hidden),
          deadline = deadline_in(patience), pool = another_ref(pool_)]() mutable {
    if (now() <= deadline) return task();
    expired_.fetch_add(1, relaxed);
    Task inner = hidden ? Task(JobRef(*hidden.detach(), JobRef::Role::inner)) : std::move(task);
    if (JobRef* expired = job_of(inner)) {
      auto reason = std::make_exception_ptr(Expired(
          "crewpool: a task waited past its queue_deadline in pool " + in_quotes(pool->name())));
      expired->refuse(std::move(reason));
    }
  };
}

}  // namespace crewpool::detail
