#include "platform/origin.hpp"

#include <cstdio>
#include <cstdlib>
#include <utility>

namespace crewpool::detail {

constinit std::uint8_t Origin::first = 0;
constinit std::uint8_t Origin::now = 0;
constinit bool Origin::is_numbered = false;

void Origin::number_this_copy(unsigned number) noexcept {
  // Copies that the dynamic linker has merged share these variables, and each comes here.
  if (std::exchange(is_numbered, true)) return;
  constexpr unsigned spacing = 37;  // odd, so that 256 numbers differ; and room for forks
  first = now = static_cast<std::uint8_t>(number * spacing);
}

void Origin::require_this_copy(std::uint8_t origin) noexcept {
  if (static_cast<std::uint8_t>(origin - first) <= static_cast<std::uint8_t>(now - first)) return;
  std::fputs(
      "crewpool: this process holds two copies of the static library, and an object of one was "
      "used through the other. Build crewpool with -DBUILD_SHARED_LIBS=ON, so that they share "
      "one.\n",
      stderr);
  std::abort();
}

}  // namespace crewpool::detail
