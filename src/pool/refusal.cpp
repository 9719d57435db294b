// What becomes of a task that was not admitted: the policies, and the error that says why.

#include <crewpool/platform/on_exit.hpp>

#include <string>

#include "pool/pool.hpp"
#include "pool/state_name.hpp"
#include "task/quotes.hpp"

namespace crewpool::detail {

[[gnu::noinline]] void Pool::refuse(Task& task, Fate fate, const TaskOptions& how,
                                    ThreadPool& owner) {
  const WhenFull policy = options_.when_full;
  if (options_.on_rejected) {
    rejected_.fetch_add(1, relaxed);
    if (JobRef* job = job_of(task)) job->hand_to_user();
    return options_.on_rejected(std::move(task), owner);
  }
  if (fate == Fate::full && policy == WhenFull::caller_runs) return run_on_caller(task);
  if (fate == Fate::full && policy == WhenFull::discard_oldest && displace_oldest(task, how)) {
    return;
  }
  const std::string why = reason_for(fate);
  if (policy == WhenFull::discard || policy == WhenFull::discard_oldest) return discard(task, why);
  rejected_.fetch_add(1, relaxed);
  std::rethrow_exception(rejection(why));
}

std::string Pool::reason_for(Fate fate) {
  if (fate != Fate::no_thread) return fate == Fate::full ? "is full" : "is shut down";
  const Lock lock(*this);
  return "could not start a thread" +
         (start_failure_.empty() ? "" : ": " + in_quotes(start_failure_));
}

// One out and one in, under one hold of the lock, so that no other submitter gets the place.
bool Pool::displace_oldest(Task& task, const TaskOptions& how) {
  Remains remains;
  Task victim;
  const OnExit even_if_the_new_one_fails{[&] {
    if (victim) discard(victim, "is full, and dropped its oldest task");
  }};
  Lock lock(*this);
  const bool evicted = evict_oldest(lock, victim, remains);
  const Place place = admit(lock, Plea{.past_capacity = evicted});
  bury(lock, remains);
  if (place.slot != nullptr) deliver(place, task, how);
  return place.slot != nullptr;
}

void Pool::discard(Task& task, std::string_view why) {
  rejected_.fetch_add(1, relaxed);
  if (JobRef* job = job_of(task)) job->refuse(rejection(why));
}

// It must not throw: the submitter that drops an old task has had its own admitted.
std::exception_ptr Pool::rejection(std::string_view why) noexcept try {
  using std::to_string;
  const std::string start = "crewpool: pool " + in_quotes(name()) + " " + std::string(why);
  if (inherited()) return std::make_exception_ptr(Rejected(start));
  const PoolStats counts = stats();
  return std::make_exception_ptr(
      Rejected(start + " (state " + state_name(state()) + ", threads " + to_string(counts.threads) +
               ", active " + to_string(counts.active) + ", queued " + to_string(counts.queued) +
               ", completed " + to_string(counts.completed) + ")"));
} catch (const std::bad_alloc&) {
  return std::current_exception();
}

}  // namespace crewpool::detail
