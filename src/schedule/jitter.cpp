#include "schedule/jitter.hpp"

#include <random>
#include <utility>

#include "platform/origin.hpp"
#include "platform/os.hpp"

namespace crewpool::detail {
namespace {

unsigned any_seed() noexcept try {
  return std::random_device()();
} catch (const std::exception&) {  // it may need a file descriptor
  return static_cast<unsigned>(now().time_since_epoch().count());
}

}  // namespace

Ticks draw_jitter(Duration most) noexcept {
  if (most == Duration::zero()) return Ticks::zero();
  // Jitter exists to keep processes apart, so the seed must differ between them, also after a fork.
  static thread_local std::minstd_rand random;
  static constinit thread_local int seeded_in = -1;
  if (std::exchange(seeded_in, Origin::current()) != Origin::current()) random.seed(any_seed());
  return Ticks(std::uniform_int_distribution<Ticks::rep>(0, most.nanoseconds().count())(random));
}

}  // namespace crewpool::detail
