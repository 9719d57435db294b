#include "future/places.hpp"

#include <crewpool/future/detail/job.hpp>

#include <cstdint>
#include <new>
#include <span>
#include <stdexcept>
#include <vector>

#include "future/graph_search.hpp"
#include "task/make_error.hpp"

namespace crewpool::detail {
namespace {

using Places = std::vector<Ref<ExecutorHooks>>;

constexpr ContextKey places_key = 0;  // new_key() starts at 1

std::span<const Ref<ExecutorHooks>> current_places() noexcept {
  const auto* places = static_cast<const Places*>(ContextBinding::find(places_key));
  return places != nullptr ? std::span(*places) : std::span<const Ref<ExecutorHooks>>();
}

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
    if (state->is_queued_behind(holder)) {
      found.push_back(std::move(state));
    } else {
      search.expand(*state);
    }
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

ContextBinding enter_place(ExecutorHooks& place) {
  Places places;
  for (const auto& outer : current_places()) {
    if (outer->place_holder()) places.push_back(another_ref(*outer));
  }
  places.push_back(another_ref(place));
  return ContextBinding(ContextValues::make<Places>(places_key, std::move(places)));
}

Ref<ExecutorHooks> place_held_on(const void* identity) noexcept {
  for (const auto& place : current_places()) {
    if (place->identity() == identity && place->place_holder()) return another_ref(*place);
  }
  return {};
}

bool is_under_a_place() noexcept { return !current_places().empty(); }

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

void break_cycles_through(FutureState& awaited) noexcept {
  for (const auto& place : current_places()) {
    if (const Ref<FutureState> holder = place->place_holder()) break_cycle(*holder, awaited);
  }
}

}  // namespace crewpool::detail
