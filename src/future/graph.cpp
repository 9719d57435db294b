#include "future/graph.hpp"

#include <crewpool/future/detail/current_task.hpp>
#include <crewpool/future/detail/job.hpp>

#include <cstddef>
#include <cstdint>
#include <new>
#include <stdexcept>

#include "task/make_error.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {
namespace {

// The jobs behind `holder` that `start` cannot settle without, among the first `most` futures.
std::vector<Ref<FutureState>> needed_behind(const FutureState* holder, FutureState& start,
                                            std::size_t most) {
  std::vector<Ref<FutureState>> found;
  GraphSearch search;
  search.add(another_ref(start), Event::settled);
  for (; most > 0; --most) {
    auto [state, awaited] = search.next();
    if (!state) break;
    if (state->word().reached(awaited) || !state->needs_every_input()) continue;
    state->is_queued_behind(holder) ? found.push_back(std::move(state))
                                    : void(search.expand(*state));
  }
  return found;
}

void fail_as_deadlocked(FutureState& later_task) noexcept {
  Result result = Result::of(make_error<std::logic_error>(
      "crewpool: a task of a serial executor waited for a later one, which could never start"));
  later_task.stop(result);
  result.dismiss();
}

}  // namespace

bool depends_on_this_thread(FutureState& state) {
  if (this_thread.task == nullptr) return false;
  GraphSearch search;
  search.add(another_ref(state), Event::finished);
  while (const Ref<FutureState> next = search.next().state) {
    if (next->finished()) continue;
    if (this_thread.task->is_within(*next)) return true;
    search.expand(*next);
  }
  return false;
}

// The first search is short, since it comes before every wait. The second shows that it is the
// holder who waits, and not something that the holder merely started.
void break_cycle(FutureState& holder, FutureState& awaited) noexcept try {
  constexpr std::size_t nearby = 1000;
  if (needed_behind(&holder, awaited, nearby).empty()) return;
  for (const Ref<FutureState>& later : needed_behind(&holder, holder, SIZE_MAX)) {
    auto& job = static_cast<ExecutorJob&>(*later);
    job.is_step() ? job.executor()->let_overtake(job) : fail_as_deadlocked(job);
  }
} catch (const std::bad_alloc&) {
  // The wait goes ahead unchecked.
}

void break_cycles_through_this_thread(FutureState& awaited) {
  for (const Ref<FutureState>& later : needed_behind(nullptr, awaited, SIZE_MAX)) {
    if (!later->is_step()) fail_as_deadlocked(*later);
  }
}

}  // namespace crewpool::detail
