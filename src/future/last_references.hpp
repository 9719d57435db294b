#pragma once

#include <crewpool/future/detail/state.hpp>

#include <bit>

namespace crewpool::detail {

// Gives up references without running user code, and with no memory. A future whose last reference
// this was is destroyed along with this object.
class LastReferences {
 public:
  LastReferences() = default;
  LastReferences(const LastReferences&) = delete;
  LastReferences& operator=(const LastReferences&) = delete;
  ~LastReferences() {
    while (first_ != nullptr) {
      std::exchange(first_, std::bit_cast<FutureState*>(first_->listeners_.peek()))->unref();
    }
  }

  void give_up(FutureState& state) noexcept {
    const auto is_shared = [](StateWord word) { return word.references() > 1; };
    if (is_shared(state.update(is_shared, [](StateWord word) { return word.released(1); }))) return;
    // Nobody is left to listen, so the head of that list is free to link it.
    state.listeners_.initialize(std::bit_cast<std::uintptr_t>(std::exchange(first_, &state)));
  }

 private:
  FutureState* first_ = nullptr;
};

}  // namespace crewpool::detail
