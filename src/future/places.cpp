#include "future/places.hpp"

#include <memory>
#include <span>
#include <vector>

#include "future/graph.hpp"

namespace crewpool::detail {
namespace {

using Places = std::vector<Ref<ExecutorHooks>>;

constexpr ContextKey places_key = 0;  // new_key() starts at 1

std::span<const Ref<ExecutorHooks>> current_places() noexcept {
  const auto* places = static_cast<const Places*>(ContextBinding::find(places_key));
  return places != nullptr ? std::span(*places) : std::span<const Ref<ExecutorHooks>>();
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

void break_cycles_through(FutureState& awaited) noexcept {
  for (const auto& place : current_places()) {
    if (const Ref<FutureState> holder = place->place_holder()) break_cycle(*holder, awaited);
  }
}

}  // namespace crewpool::detail
