#pragma once

#include <crewpool/future/detail/locked_word.hpp>
#include <crewpool/future/detail/state.hpp>
#include <crewpool/platform/export.hpp>

#include <bit>
#include <cstdint>

namespace crewpool::detail {

// An edge of the graph: a reference to the future that its owner is waiting for. One thread at a
// time changes it, while any other may look.
class CREWPOOL_API Input {
 public:
  enum Mode : std::uintptr_t {
    cancellable = 0,
    shielded = 2,       // the owner's cancellation does not reach it
    until_finished = 6  // the same, and the owner waits for it to finish
  };

  Input() = default;
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input() { const Ref<FutureState> last(peek()); }

  // Before any other thread knows its owner.
  void initialize(Ref<FutureState> first, Mode mode = cancellable) noexcept {
    word_.initialize(std::bit_cast<std::uintptr_t>(first.detach()) | mode);
  }

  // ---- For the thread that may change it ----

  // Any other thread may only compare the address.
  FutureState* peek() const noexcept { return state_in(word_.peek()); }
  bool is_cancellable() const noexcept { return (word_.peek() & shielded) == 0; }
  // Both return what it held.
  Ref<FutureState> exchange(Ref<FutureState> next, Mode mode = cancellable) noexcept;
  Ref<FutureState> take() noexcept { return exchange({}); }
  // Makes `next` what `owner` waits for, and cancels it if `owner` has been stopped already.
  void await(FutureState& owner, Ref<FutureState> next, Mode mode) noexcept;

  // ---- For any thread ----

  Ref<FutureState> get() noexcept { return look().state; }
  Ref<FutureState> get_if_cancellable() noexcept;
  // Adds the input to `inputs`. An owner that has settled is only waiting for it to finish.
  void list(const FutureState& owner, FutureState::Inputs& inputs);
  // The same, but skips an input that has reached the event that its owner waits for.
  void list_if_outstanding(const FutureState& owner, FutureState::Inputs& inputs);

 private:
  struct Seen {
    Ref<FutureState> state;
    Mode mode;

    Event awaited_by(const FutureState& owner) const noexcept {
      return mode == until_finished || owner.settled() ? Event::finished : Event::settled;
    }
  };

  static FutureState* state_in(std::uintptr_t word) noexcept {
    return std::bit_cast<FutureState*>(word & ~std::uintptr_t{until_finished});
  }
  Seen look() noexcept;

  LockedWord word_;
};

}  // namespace crewpool::detail
