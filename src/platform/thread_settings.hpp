#pragma once

// What a new thread inherits from the one that starts it. A pool records these when it is
// constructed, so that its workers are alike whoever happens to start them.

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "platform/float_mode.hpp"

namespace crewpool::detail::os {

// A plain value. The portable back end fills in only the floating-point mode.
struct ThreadSettings {
  using SignalMask = std::array<std::byte, 128>;

  SignalMask blocked{};
  SignalMask blocked_by_program{};
  bool blocks_signals = false;
  std::array<std::uint64_t, 128> cpus{};  // none if unknown
  std::array<int, 2> policy_and_priority{};
  int nice = 0;
  int timer_slack = 0;
  FloatMode float_mode{};
};

// The calling thread's settings, as they are.
ThreadSettings current_settings() noexcept;
// The same, without what the library has changed. SIGPIPE is blocked as well, and with
// `block_signals` every asynchronous signal.
ThreadSettings settings_for_workers(bool block_signals) noexcept;

// Calls `start`. The threads that it starts never take a signal that `wanted` blocks.
void with_signals_blocked(const ThreadSettings& wanted, const std::function<void()>& start);
// Gives `wanted` to the calling thread, as far as the system allows. A setting that is no longer as
// `inherited`, if that is given, was chosen by a thread factory, and stays.
void adopt_settings(const ThreadSettings& wanted, const ThreadSettings* inherited) noexcept;

// The lowest address of the calling thread's stack, or 0 if that is unknown.
std::uintptr_t stack_end() noexcept;

}  // namespace crewpool::detail::os
