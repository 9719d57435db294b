#include "stress/verdict.hpp"

#include <atomic>
#include <cstdlib>
#include <iostream>

namespace crewpool::stress {
namespace {

constexpr std::chrono::seconds longest_round{60};

std::atomic<std::uint64_t> watched_seed{0};

}  // namespace

void fail(const char* promise) {
  std::cerr << "crewpool_stress: broken promise: " << promise << "\nrepeat the round with --seed "
            << watched_seed << " and the same --torrent\n";
  std::abort();
}

Watchdog::Watchdog(std::uint64_t seed) {
  watched_seed = seed;
  thread_ = std::thread([this] {
    std::unique_lock lock(mutex_);
    expect(changed_.wait_for(lock, longest_round, [this] { return finished_; }), "nothing hangs");
  });
}

Watchdog::~Watchdog() {
  {
    const std::lock_guard lock(mutex_);
    finished_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

}  // namespace crewpool::stress
