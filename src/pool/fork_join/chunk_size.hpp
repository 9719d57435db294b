#pragma once

#include <crewpool/platform/duration.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "platform/os.hpp"

namespace crewpool::detail {

// How many pieces of a loop one thread claims at a time. It starts with one, and goes by the time
// that they take.
//
// Nobody can take part of a chunk, and a queued task or a cancellation waits for its end, so chunks
// last microseconds. Cheap pieces say nothing of later ones, so a chunk is also a 64th of a
// thread's share. It grows to a quarter only where claiming would otherwise take much of the time.
class ChunkSize {
 public:
  explicit ChunkSize(std::size_t share) noexcept
      : fine_(std::max<std::size_t>(share / 64, 1)), coarse_(std::max<std::size_t>(share / 4, 1)) {
    if (coarse_ > 1) since_ = now();
  }

  // Where the chunk from `begin` ends. Towards `last` they shrink, so that threads finish together.
  std::size_t end_of(std::size_t begin, std::size_t last) const noexcept {
    const std::size_t left = last - begin;
    const std::size_t size = std::min(size_, std::max(left / 2, smallest_));
    if (size >= left) return last;
    // So that a vectorised body starts on a cache line, and has no remainder.
    constexpr std::size_t round = 64;
    return size < 2 * round ? begin + size : (begin + size) / round * round;
  }

  void ran(std::size_t pieces) noexcept {
    using namespace std::chrono_literals;
    if (coarse_ == 1 || (steady_ && os::coarse_tick() == tick_)) return;
    const Instant time = now();
    const auto took = static_cast<double>((time - std::exchange(since_, time)).count()) + 1;
    const auto pieces_in = [&](std::chrono::nanoseconds span) {
      const double factor = std::min(static_cast<double>(span.count()) / took, most_growth);
      return static_cast<std::size_t>(std::clamp(factor * static_cast<double>(pieces), 1., 0x1p31));
    };
    size_ = std::min(pieces_in(20us), std::clamp(pieces_in(250ns), fine_, coarse_));
    smallest_ = std::min(size_, pieces_in(2us));
    steady_ = smallest_ == size_ && size_ > 1 && size_ < 4 * pieces;
    if (steady_) tick_ = os::coarse_tick();
  }

 private:
  static constexpr double most_growth = 1024;

  const std::size_t fine_;
  const std::size_t coarse_;
  std::size_t size_ = 1;
  std::size_t smallest_ = 1;
  Instant since_;
  // The clock would be a good part of the time of such short chunks, so it waits for the next tick.
  bool steady_ = false;
  std::int64_t tick_ = 0;
};

}  // namespace crewpool::detail
