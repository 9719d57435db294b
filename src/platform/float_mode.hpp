#pragma once

// A thread's floating-point mode: rounding, flush-to-zero, precision and traps. std::fegetenv is
// too slow to call at every fork.

#include <array>
#include <cfenv>
#include <cstdint>

namespace crewpool::detail {

using FloatMode = std::array<std::uint32_t, 2>;

#ifdef __x86_64__

// Straight into memory: to read the words back would cost as much again.
inline void get_float_mode(FloatMode& mode) noexcept {
  mode[1] = 0;
  __asm__ __volatile__("stmxcsr %0; fnstcw %1" : "=m"(mode[0]), "+m"(mode[1]));
}

inline void set_float_mode(const FloatMode& mode) noexcept {
  // An x87 flag that is already raised would trap as soon as it is unmasked.
  __asm__ __volatile__("ldmxcsr %0; fnclex; fldcw %1" : : "m"(mode[0]), "m"(mode[1]));
}

inline bool same_float_mode(const FloatMode& a, const FloatMode& b) noexcept {
  constexpr std::uint32_t raised_flags = 0x3F;
  return (a[0] | raised_flags) == (b[0] | raised_flags) && a[1] == b[1];
}

#else
#ifdef __aarch64__

inline void get_float_mode(FloatMode& mode) noexcept {
  std::uint64_t control = 0;
  __asm__ __volatile__("mrs %0, fpcr" : "=r"(control));
  mode[0] = static_cast<std::uint32_t>(control);
}

inline void set_float_mode(const FloatMode& mode) noexcept {
  __asm__ __volatile__("msr fpcr, %0" : : "r"(std::uint64_t{mode[0]}));
}

#else  // only the rounding

inline void get_float_mode(FloatMode& mode) noexcept {
  mode[0] = static_cast<std::uint32_t>(std::fegetround());
}

inline void set_float_mode(const FloatMode& mode) noexcept {
  std::fesetround(static_cast<int>(mode[0]));
}

#endif

inline bool same_float_mode(const FloatMode& a, const FloatMode& b) noexcept {
  return a[0] == b[0];
}

#endif

// Gives the calling thread another mode while it lives.
class FloatModeScope {
 public:
  explicit FloatModeScope(const FloatMode& mode) noexcept {
    get_float_mode(before_);
    if (!same_float_mode(mode, before_)) set_float_mode(mode);
  }
  ~FloatModeScope() {
    FloatMode mode{};
    get_float_mode(mode);
    if (!same_float_mode(mode, before_)) set_float_mode(before_);
  }
  FloatModeScope(const FloatModeScope&) = delete;
  FloatModeScope& operator=(const FloatModeScope&) = delete;

 private:
  FloatMode before_{};
};

}  // namespace crewpool::detail
