#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "scenarios/support.hpp"

namespace scenarios {

// Jobs that each hand their capture to their future. One thread at a time may use it.
class Batch {
 public:
  Batch() = default;
  template <class Executor>
  Batch(Executor& executor, unsigned count) {
    add(executor, count);
  }

  template <class Executor>
  void add(Executor& executor, unsigned count = 1) {
    for (; count > 0; --count) {
      futures_.push_back(executor.submit([one = capture()]() mutable { return std::move(one); }));
    }
  }

  void cancel() {
    for (Future<Capture>& future : futures_) future.cancel();
  }

  // Waits for all. The others were cancelled or refused.
  std::uint64_t count_results() {
    const auto has_result = [](Future<Capture>& future) {
      try {
        CHECK(*future.get() == 1);
        return true;
      } catch (const Cancelled&) {
        return false;
      } catch (const Rejected&) {
        return false;
      }
    };
    return static_cast<std::uint64_t>(std::ranges::count_if(futures_, has_result));
  }

 private:
  std::vector<Future<Capture>> futures_;
};

}  // namespace scenarios
