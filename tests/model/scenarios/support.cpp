#include "scenarios/support.hpp"

#include "platform/cgroup.hpp"

// The model's machine has no cgroups.
std::optional<std::size_t> crewpool::detail::cgroup_cpu_quota(const std::filesystem::path&) {
  return std::nullopt;
}

namespace scenarios {

Thread::Thread(std::function<void()> body)
    : thread_(detail::os::start_thread(std::move(body), 0)) {}

Thread::~Thread() { thread_->join(); }

void at_once(const std::function<void()>& first, const std::function<void()>& second) {
  const Thread other(second);
  first();
}

void Count::add() {
  count_.fetch_add(1, relaxed);
  detail::os::wake(&count_);
}

void Count::await(std::uint32_t count) const {
  for (std::uint32_t seen = read(); seen < count; seen = read()) {
    detail::os::wait(count_, seen, detail::never);
  }
}

std::uint32_t Count::read() const { return count_.load(relaxed); }

void dawdle(std::chrono::microseconds most) {
  if (model::choose(3) != 0) std::this_thread::sleep_for(most / (1U << model::choose(8)));
}

}  // namespace scenarios
