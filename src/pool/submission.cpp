// What happens to a task before admission.

#include <string>

#include "future/coroutine_start.hpp"
#include "pool/pool.hpp"
#include "task/require.hpp"

namespace crewpool::detail {
namespace {

[[noreturn, gnu::noinline]] void throw_needs_queue(int priority) {
  throw_invalid(
      "priority", std::to_string(priority),
      "this pool starts tasks in arrival order; set PoolOptions::queue to a PriorityQueue");
}

}  // namespace

void Pool::post(Task& task, const TaskOptions& how, ThreadPool& owner) {
  require_body(task);
  check(how);
  if (needs_attention(how)) [[unlikely]] {
    return post_attended(task, how, owner);
  }
  if (const Place place = admit_on_lease(); place.slot != nullptr) [[likely]] {
    return fill(place, task, how.priority);
  }
  post_without_lease(task, how, owner);
}

[[gnu::noinline]] void Pool::post_attended(Task& task, const TaskOptions& how, ThreadPool& owner) {
  if (needs_dressing(how)) dress(task, how);
  const Place place = admit_on_lease();
  place.slot != nullptr ? deliver(place, task, how) : post_without_lease(task, how, owner);
}

[[gnu::noinline]] void Pool::post_without_lease(Task& task, const TaskOptions& how,
                                                ThreadPool& owner) {
  const auto outlives_the_refusal = this_thread.pool != this ? another_ref(*this) : Ref<Pool>();
  confirm_start();
  const Place place = admit(blocks_when_full() ? plea_until(never) : Plea{});
  if (place.slot == nullptr) return refuse(task, place.fate, how, owner);
  deliver(place, task, how);
}

bool Pool::offer(LazyTask build, Duration timeout, const TaskOptions& how) {
  check(how);
  Place place = admit_on_lease();
  if (place.slot == nullptr) [[unlikely]] {
    const auto outlives_the_refusal = another_ref(*this);
    place = admit(timeout > Duration::zero() ? plea_until(deadline_in(timeout)) : Plea{});
    if (place.slot == nullptr) {
      rejected_.fetch_add(1, relaxed);
      return false;
    }
  }
  // A decorator may take its time, and no sleeper is woken for any task while we hold the search.
  if (options_.decorator && std::exchange(place.must_wake, false)) hand_search_on();
  Task task = [&] {
    try {
      Task built = build();
      dress(built, how);
      return built;
    } catch (...) {
      forfeit(place);
      throw;
    }
  }();
  deliver(place, task, how);
  return true;
}

bool Pool::resume_work(Task& task) noexcept {
  if (inherited()) return false;
  try {
    Place place = admit_on_lease();
    if (place.slot == nullptr) place = admit(Plea{.past_capacity = true, .was_accepted = true});
    if (place.slot != nullptr) deliver(place, task, {});
    return place.slot != nullptr;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

Pool::Fate Pool::offer_accepted(LazyTask build, Burst& burst, const ShutdownGroup* from) noexcept
    try {
  Place place = admit_on_lease();
  if (place.slot == nullptr) {
    end_burst(burst);  // what follows may take long
    place = admit(Plea{.was_accepted = from != nullptr && from == group()});
  }
  if (place.slot == nullptr) return place.fate;
  Task task = build();
  if (monitor_) issue_ticket(place, task, {});
  place.slot->put(std::move(task));
  burst.holds_search = burst.holds_search || place.must_wake;
  return place.fate;
} catch (const std::bad_alloc&) {
  return Fate::no_thread;  // like that, worth another try later
}

void Pool::end_burst(Burst& burst) noexcept {
  if (std::exchange(burst.holds_search, false) && !queue_.end_search()) hand_search_on();
}

// A worker that blocked on its own pool could be waiting for itself.
Pool::Plea Pool::plea_until(Instant deadline) const noexcept {
  const bool blocks = options_.when_full == WhenFull::block || deadline == never;
  return {deadline, blocks && this_thread.pool == this};
}

void Pool::check(const TaskOptions& how) const {
  if (how.priority != 0 && !order_) throw_needs_queue(how.priority);
  require_positive("queue_deadline", how.queue_deadline);
}

bool Pool::needs_attention(const TaskOptions& how) const noexcept {
  return this_thread.context != nullptr || attends_submissions_ ||
         how.queue_deadline != Duration::never();
}

bool Pool::needs_dressing(const TaskOptions& how) const noexcept {
  return this_thread.context != nullptr || options_.decorator ||
         how.queue_deadline != Duration::never() || keeps_name_inside(how);
}

// A worker may come to wait for a job that it submits, and would then run it without its ticket.
bool Pool::keeps_name_inside(const TaskOptions& how) const noexcept {
  return !how.name.empty() && monitor_of_this_thread() != nullptr;
}

[[gnu::noinline]] void Pool::dress(Task& task, const TaskOptions& how) {
  if (!needs_dressing(how)) return;
  if (const JobRef* job = job_of(task); job != nullptr && job->may_wrap()) {
    return dress(job->job(), how);
  }
  task = dressed(std::move(task), how);
}

// The pool does not terminate meanwhile, so what its decorator refers to is still there.
template <class Dress>
bool Pool::while_decorator_lasts(const Plea& plea, Dress dress) {
  if (inherited()) return false;
  {
    const Lock lock(*this);
    if (!admits(plea)) return false;
    decorating_.fetch_add(1, relaxed);  // the lock orders it
  }
  const OnExit afterwards{[this] {
    // Pairs with terminate_if_done(), which either sees this thread gone or leaves the end to it.
    if (decorating_.fetch_sub(1, release) != decorators_awaited + 1) return;
    Lock lock(*this);
    terminate_if_done(lock);
  }};
  dress();
  return true;
}

bool Pool::dress_unless_shut_down(Task& task) noexcept {
  bool succeeded = false;
  while_decorator_lasts({}, [&] {
    try {
      dress(task);
      succeeded = true;
    } catch (...) {
      errors_->report(caught());
    }
  });
  return succeeded;
}

void Pool::dress_step(Job& step) {
  if (!options_.decorator || this_thread.pool == this) return dress(step);
  if (!while_decorator_lasts({.was_accepted = true}, [&] { dress(step); })) step.wrap_in_context();
}

// The wrapping goes inside the job, where cancelling can reach it, and a waiting worker find it.
void Pool::dress(Job& job, const TaskOptions& how) {
  if (!needs_dressing(how)) return;
  Task envelope = dressed(job.contents(), how, &job);
  if (keeps_name_inside(how)) envelope = with_name(std::move(envelope), how.name);
  job.wrap(std::move(envelope));
}

Task Pool::dressed(Task task, const TaskOptions& how, Job* job) {
  // A task that was handed back keeps the context that it first came with.
  Context context = std::move(TaskAccess::context(task));
  if (!context) context = Context::current();
  if (how.queue_deadline != Duration::never()) {
    task = with_deadline(std::move(task), how.queue_deadline, job);
  }
  if (options_.decorator) {
    task = options_.decorator(std::move(task));
    require_decorated(task);
  }
  TaskAccess::context(task) = std::move(context);
  return task;
}

// `job` is the one inside `task`, if that is known.
Task Pool::with_deadline(Task task, Duration patience, Job* job) {
  // An earlier envelope hides the job, which must be told why it does not run.
  auto hidden = job != nullptr && job_of(task) == nullptr ? another_ref(*job) : Ref<Job>();
  return [task = std::move(task), hidden = std::move(hidden), deadline = deadline_in(patience),
          pool = another_ref(*this)]() mutable {
    if (now() <= deadline) return task();
    pool->expired_.fetch_add(1, relaxed);
    Task opening = hidden ? Task(JobRef(*hidden.detach(), JobRef::Role::inner)) : std::move(task);
    if (JobRef* expired = job_of(opening)) {
      auto reason = std::make_exception_ptr(Expired(
          "crewpool: a task waited past its queue_deadline in pool " + in_quotes(pool->name())));
      expired->refuse(std::move(reason));
    }
  };
}

}  // namespace crewpool::detail
