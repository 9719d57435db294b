#pragma once

// Searching the graph of futures and their inputs. It may change meanwhile, so a search sees each
// future as it was at some moment.

#include <crewpool/future/detail/state.hpp>

#include <unordered_set>
#include <utility>
#include <vector>

namespace crewpool::detail {

// Depth first. A single chain takes no memory; anything else may throw std::bad_alloc.
class GraphSearch final : FutureState::Inputs {
 public:
  struct Edge {
    Ref<FutureState> state;
    Event awaited;
  };

  void add(Ref<FutureState> input, Event awaited) override {
    has_listed_ = true;
    if (top_.state) below_.push_back(std::move(top_));
    top_ = {std::move(input), awaited};
  }
  // It is visited once, however often it is listed.
  void add_shared(Ref<FutureState> input, Event awaited) override {
    has_listed_ = true;
    if (shared_.insert(input.get()).second) add(std::move(input), awaited);
  }

  // Its state is null at the end.
  Edge next() noexcept {
    if (top_.state || below_.empty()) return std::move(top_);
    Edge edge = std::move(below_.back());
    below_.pop_back();
    return edge;
  }

  // Adds what `state` is waiting for. False if that is nothing.
  bool expand(FutureState& state) {
    has_listed_ = false;
    state.list_inputs(*this);
    if (Ref<FutureState> awaited = state.blocked_on(FutureState::Waits::any)) {
      const Event event = state.settled() ? Event::finished : Event::settled;
      add_shared(std::move(awaited), event);
    }
    return has_listed_;
  }

 private:
  Edge top_{};
  std::vector<Edge> below_;
  std::unordered_set<const FutureState*> shared_;
  bool has_listed_ = false;
};

}  // namespace crewpool::detail
