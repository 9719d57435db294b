#include <crewpool/platform/duration.hpp>

#include <stdexcept>

namespace crewpool {

void Duration::throw_not_a_number() {
  throw std::invalid_argument("crewpool: a duration must be a number, but is NaN");
}

detail::Instant detail::now() noexcept { return std::chrono::steady_clock::now(); }

detail::WallInstant detail::wall_now() noexcept { return std::chrono::system_clock::now(); }

}  // namespace crewpool
