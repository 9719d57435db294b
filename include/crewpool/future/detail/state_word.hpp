#pragma once

// The one word that decides every race over a future.
//
// A future has an outcome, which its reader sees, and a stage, which says who owns the work behind
// it. It has *settled* once it has an outcome. It has *finished* once that work has ended as well,
// which is later only if it was stopped: cancelled, or timed out.
//
//   transition   needs               outcome       stage             flags
//   ----------   -----------------   -----------   ---------------   ---------------------
//   enqueue      ready                                               + queued
//   dequeue      queued                                              - queued
//   start        ready                             -> running
//   suspend      pending, running                  -> ready
//   settle       pending, running    -> any
//   end          running, settled                  -> done
//   stop         pending             -> no value   ready -> running  - queued, + stopping
//   end_stop     stopping                                            - stopping
//
// Whoever takes it to `running` owns its body and its result, and must take it to `done`. So a
// stopper either owns the body, and destroys it unrun, or can only ask its owner to stop. Whoever
// clears `queued` accounts for its place in the queue.

#include <cstdint>

namespace crewpool::detail {

// `forwarded`: its one listener takes the result from its successor. No Future ever sees that.
enum class Outcome : std::uint8_t { pending, value, failed, cancelled, forwarded };
enum class Stage : std::uint8_t { ready, running, done };
enum class Event : std::uint8_t { settled, finished };

class StateWord {
 public:
  enum Flag : std::uint32_t {
    queued = 1U << 5U,
    stopping = 1U << 6U,      // its stopper may still run stop callbacks and destructors
    timed = 1U << 7U,         // it has a timeout
    stops_itself = 1U << 8U,  // its body takes a stop token
    // Who must hear of a change.
    slept_on = 1U << 9U,
    listened = 1U << 10U,
    watched = 1U << 11U,
  };
  static constexpr std::uint32_t one_reference = 1U << 12U;

  constexpr explicit StateWord(std::uint32_t bits) noexcept : bits_(bits) {}
  // One reference is the future's, and the other that of whoever will finish it.
  constexpr explicit StateWord(Stage stage) noexcept
      : StateWord(StateWord(2 * one_reference).at(stage)) {}

  constexpr std::uint32_t bits() const noexcept { return bits_; }
  constexpr Outcome outcome() const noexcept { return static_cast<Outcome>(bits_ & outcome_bits); }
  constexpr Stage stage() const noexcept { return static_cast<Stage>((bits_ & stage_bits) >> 3U); }
  constexpr bool has(std::uint32_t flags) const noexcept { return (bits_ & flags) != 0; }
  constexpr std::uint32_t references() const noexcept { return bits_ / one_reference; }

  constexpr bool pending() const noexcept { return outcome() == Outcome::pending; }
  constexpr bool ready() const noexcept { return stage() == Stage::ready; }
  constexpr bool finished() const noexcept { return stage() == Stage::done && !has(stopping); }
  constexpr bool reached(Event event) const noexcept {
    return event == Event::settled ? !pending() : finished();
  }
  // Under a timeout a worker only waits, since it could not leave a task that it had started.
  constexpr bool allows_help() const noexcept { return !pending() || !has(timed); }

  constexpr StateWord with(std::uint32_t flags) const noexcept { return StateWord(bits_ | flags); }
  constexpr StateWord without(std::uint32_t flags) const noexcept {
    return StateWord(bits_ & ~flags);
  }
  constexpr StateWord released(std::uint32_t references) const noexcept {
    return StateWord(bits_ - references * one_reference);
  }

  // The transitions of the table. Those that sleepers wait for clear `slept_on`.
  constexpr StateWord enqueue() const noexcept { return with(queued); }
  constexpr StateWord dequeue() const noexcept { return without(queued); }
  constexpr StateWord start() const noexcept { return at(Stage::running); }
  constexpr StateWord suspend() const noexcept { return at(Stage::ready); }
  constexpr StateWord settle(Outcome outcome) const noexcept {
    return with(static_cast<std::uint32_t>(outcome)).without(slept_on);
  }
  constexpr StateWord end() const noexcept { return at(Stage::done).without(slept_on); }
  // The stopper takes a reference, since the captures that it destroys may own its future.
  constexpr StateWord stop(Outcome outcome) const noexcept {
    return StateWord(settle(outcome).start().dequeue().with(stopping).bits_ + one_reference);
  }
  constexpr StateWord end_stop() const noexcept { return without(stopping | slept_on); }

 private:
  static constexpr std::uint32_t outcome_bits = 7;
  static constexpr std::uint32_t stage_bits = 3U << 3U;

  constexpr StateWord at(Stage stage) const noexcept {
    return without(stage_bits).with(static_cast<std::uint32_t>(stage) << 3U);
  }

  std::uint32_t bits_;
};

}  // namespace crewpool::detail
