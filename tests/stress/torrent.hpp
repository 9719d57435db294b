#pragma once

// Tasks by the hundred thousand. A Record costs ten times what a task does, so each of these has
// one word in an array instead, and the same audit.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "stress/ledger.hpp"

namespace crewpool::stress {

class Torrent {
 public:
  // Four bits each, so that a second run or destruction shows.
  enum Mark : std::uint16_t { ran = 1, destroyed = 1 << 4, refused = 1 << 8, withdrawn = 1 << 12 };

  Torrent(Ledger& ledger, std::size_t size);
  // Audits each of its tasks.
  ~Torrent();

  // The number of a new task. For its submitter only.
  std::size_t make() { return made_++; }
  void mark(std::size_t task, Mark mark) {
    marks_[task].fetch_add(mark, std::memory_order_relaxed);  // as a Count is
  }

 private:
  Ledger& ledger_;
  std::vector<std::atomic<std::uint16_t>> marks_;
  alignas(128) std::size_t made_ = 0;  // away from what the workers read
};

}  // namespace crewpool::stress
