#include "pool/submission.hpp"

#include <crewpool/platform/on_exit.hpp>

#include "future/coroutine_start.hpp"
#include "task/quotes.hpp"
#include "task/require.hpp"

namespace crewpool::detail {
namespace {

[[noreturn, gnu::noinline]] void throw_needs_queue(int priority) {
  throw_invalid(
      "priority", std::to_string(priority),
      "this pool starts tasks in arrival order; set PoolOptions::queue to a PriorityQueue");
}

}  // namespace

Submission::Submission(Pool& pool, PoolMutex& mutex, const PoolOptions& options, WorkQueue& queue,
                       WorkerSet& workers, Admission& admission, Lifecycle& lifecycle,
                       TaskWrapper& wrapper, const TaskRunner& runner)
    : pool_(pool),
      mutex_(mutex),
      options_(options),
      queue_(queue),
      workers_(workers),
      admission_(admission),
      lifecycle_(lifecycle),
      wrapper_(wrapper),
      runner_(runner),
      delivery_(pool, mutex, queue, workers),
      is_plain_(!options.decorator && !options.metrics) {}

// ---- New work ----

void Submission::check(const TaskOptions& how) const {
  if (how.priority != 0 && queue_.custom_order() == nullptr) throw_needs_queue(how.priority);
  require_positive("queue_deadline", how.queue_deadline);
}

void Submission::post(Task& task, const TaskOptions& how, ThreadPool& owner, WorkQueue& queue) {
  require_body(task);
  check(how);
  if (this_thread.context != nullptr || !is_plain_ || how.queue_deadline != Duration::never())
      [[unlikely]] {
    return post_with_options(task, how, owner);
  }
  if (const Reservation place = Admission::admit_on_lease(queue); place.slot != nullptr)
      [[likely]] {
    return delivery_.deliver_unlabelled(place, task, how.priority);
  }
  post_without_lease(task, how, owner);
}

[[gnu::noinline]] void Submission::post_with_options(Task& task, const TaskOptions& how,
                                                     ThreadPool& owner) {
  if (wrapper_.is_needed(how)) wrapper_.wrap(task, how);
  const Reservation place = Admission::admit_on_lease(queue_);
  place.slot != nullptr ? delivery_.deliver(place, task, how)
                        : post_without_lease(task, how, owner);
}

[[gnu::noinline]] void Submission::post_without_lease(Task& task, const TaskOptions& how,
                                                      ThreadPool& owner) {
  const auto outlives_the_refusal = this_thread.pool != &pool_ ? another_ref(pool_) : Ref<Pool>();
  confirm_start();
  const Reservation place =
      admission_.admit(blocks_when_full() ? request_until(never) : AdmissionRequest{});
  if (place.slot == nullptr) return refuse(task, place.verdict, how, owner);
  delivery_.deliver(place, task, how);
}

bool Submission::offer(LazyTask build, Duration timeout, const TaskOptions& how) {
  check(how);
  Reservation place = Admission::admit_on_lease(queue_);
  if (place.slot == nullptr) [[unlikely]] {
    const auto outlives_the_refusal = another_ref(pool_);
    place = admission_.admit(timeout > Duration::zero() ? request_until(deadline_in(timeout))
                                                        : AdmissionRequest{});
    if (place.slot == nullptr) {
      rejected_.fetch_add(1, relaxed);
      return false;
    }
  }
  // A decorator may take its time, and no sleeper is woken for any task while we hold the search.
  if (wrapper_.has_decorator() && std::exchange(place.must_wake, false)) queue_.hand_search_on();
  Task task = [&] {
    try {
      Task built = build();
      wrapper_.wrap(built, how);
      return built;
    } catch (...) {
      delivery_.cancel(place);
      throw;
    }
  }();
  delivery_.deliver(place, task, how);
  return true;
}

// A worker that blocked on its own pool could be waiting for itself.
AdmissionRequest Submission::request_until(Instant deadline) const noexcept {
  const bool blocks = options_.when_full == WhenFull::block || deadline == never;
  return {.wait_until = deadline,
          .past_capacity = blocks && this_thread.pool == &pool_,
          .avoids_cycle = blocks};
}

bool Submission::would_admit() {
  if (pool_.inherited()) return false;
  if (pool_.state() == RunState::running) return true;
  const PoolLock lock(mutex_);
  return admission_.is_open_to({});
}

// ---- Work that was accepted earlier ----

// The pool does not terminate meanwhile, so what its decorator refers to is still there.
template <class Wrap>
bool Submission::while_decorator_lasts(const AdmissionRequest& request, Wrap wrap) {
  if (pool_.inherited()) return false;
  {
    const PoolLock lock(mutex_);
    if (!admission_.is_open_to(request)) return false;
    lifecycle_.hold_termination();
  }
  const OnExit afterwards{[this] { lifecycle_.release_termination(); }};
  wrap();
  return true;
}

bool Submission::wrap_unless_shut_down(Task& task) noexcept {
  bool succeeded = false;
  while_decorator_lasts({}, [&] {
    try {
      wrapper_.wrap(task, {});
      succeeded = true;
    } catch (...) {
      pool_.errors()->report(caught());
    }
  });
  return succeeded;
}

void Submission::wrap_step(Job& step) {
  if (const Worker* creator = Worker::current; creator != nullptr && creator->priority != 0) {
    static_cast<QueuedJob&>(step).set_priority(creator->priority);
  }
  const auto wrap = [&] { wrapper_.wrap(step, {}); };
  if (!wrapper_.has_decorator() || this_thread.pool == &pool_) return wrap();
  if (!while_decorator_lasts({.was_accepted = true}, wrap)) step.wrap_in_context();
}

bool Submission::resume_work(Task& task) noexcept try {
  if (pool_.inherited()) return false;
  Reservation place = Admission::admit_on_lease(queue_);
  if (place.slot == nullptr) {
    place = admission_.admit({.past_capacity = true, .was_accepted = true});
  }
  if (place.slot != nullptr) delivery_.deliver_accepted(place, task);
  return place.slot != nullptr;
} catch (const std::bad_alloc&) {
  return false;
}

Pool::Verdict Submission::offer_accepted(LazyTask build, Pool::Batch& batch,
                                         const ShutdownGroup* from) noexcept try {
  Reservation place = Admission::admit_on_lease(queue_);
  if (place.slot == nullptr) {
    end_batch(batch);  // what follows may take long
    const bool from_own_group = from != nullptr && from == pool_.group();
    place = admission_.admit({.was_accepted = from_own_group, .is_due_job = true});
  }
  if (place.slot == nullptr) return place.verdict;
  Task task = build();
  batch.holds_search = batch.holds_search || place.must_wake;
  delivery_.deliver_accepted(place, task, Delivery::Wake::later);
  return place.verdict;
} catch (const std::bad_alloc&) {
  return Pool::Verdict::no_thread;  // like that, worth another try later
}

void Submission::end_batch(Pool::Batch& batch) noexcept {
  if (std::exchange(batch.holds_search, false)) queue_.end_search();
}

// ---- Refusal ----

[[gnu::noinline]] void Submission::refuse(Task& task, Pool::Verdict verdict, const TaskOptions& how,
                                          ThreadPool& owner) {
  const WhenFull policy = options_.when_full;
  if (options_.on_rejected) {
    rejected_.fetch_add(1, relaxed);
    if (JobRef* job = job_of(task)) job->hand_to_user();
    return options_.on_rejected(std::move(task), owner);
  }
  const bool is_full = verdict == Pool::Verdict::full;
  if (is_full && policy == WhenFull::caller_runs) {
    ran_on_caller_.fetch_add(1, relaxed);
    return runner_.run_on_caller(task);
  }
  if (is_full && policy == WhenFull::discard_oldest && displace_oldest(task, how)) return;
  const std::string why = reason_for(verdict);
  if (policy == WhenFull::discard || policy == WhenFull::discard_oldest) return discard(task, why);
  rejected_.fetch_add(1, relaxed);
  std::rethrow_exception(pool_.rejection(why));
}

std::string Submission::reason_for(Pool::Verdict verdict) {
  if (verdict == Pool::Verdict::full) return "is full";
  if (verdict == Pool::Verdict::shut_down) return "is shut down";
  const PoolLock lock(mutex_);
  const std::string& cause = workers_.last_failure();
  return "could not start a thread" + (cause.empty() ? "" : ": " + in_quotes(cause));
}

// One out and one in, under one hold of the lock, so that no other submitter gets the place.
bool Submission::displace_oldest(Task& task, const TaskOptions& how) {
  RemovedJobs removed;
  Task victim;
  const OnExit even_if_the_new_one_fails{[&] {
    if (victim) discard(victim, "is full, and dropped its oldest task");
  }};
  PoolLock lock(mutex_);
  queue_.await_sweep(lock);
  queue_.slots().end_lease();  // or the room that spares the oldest could go to someone else
  if (admission_.is_open_to({}) && admission_.room() <= 0 &&
      (queue_.backlog() > 0 || pool_.paused())) {
    queue_.evict_oldest(lock, !pool_.paused(), victim, removed);
    lifecycle_.wake_draining_workers();
  }
  const Reservation place = admission_.admit(lock, {.past_capacity = static_cast<bool>(victim)});
  lifecycle_.purge_and_unlock(lock, removed);
  if (place.slot != nullptr) delivery_.deliver(place, task, how);
  return place.slot != nullptr;
}

void Submission::discard(Task& task, std::string_view why) {
  rejected_.fetch_add(1, relaxed);
  if (JobRef* job = job_of(task)) job->refuse(pool_.rejection(why));
}

}  // namespace crewpool::detail
