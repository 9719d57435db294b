#include "stress/parts.hpp"

#include <concepts>
#include <functional>
#include <thread>
#include <vector>

#include "stress/verdict.hpp"

namespace crewpool::stress {

using namespace std::chrono_literals;

Parts::Parts(Random random, const std::shared_ptr<Logbook>& logbook)
    : random_(random), ending_(logbook->ending), outlast_their_work_(!random_.one_in(3)) {
  const auto report = [logbook](const std::exception_ptr& error) { logbook->report(error); };
  for (auto& pool : pools_) {
    pool = std::make_unique<ThreadPool>(PoolOptions{
        .core_threads = 1 + random_.below(3), .prestart = random_.one_in(2), .on_error = report});
  }
  scheduler_ = std::make_unique<Scheduler>(any_pool(random_));
}

// One after another, or all at once.
template <class Action>
void Parts::in_any_order(Action action) {
  std::vector<std::function<void(Random)>> actions{
      [&](Random random) { action(pools_[0], random); },
      [&](Random random) { action(pools_[1], random); },
      [&](Random random) { action(scheduler_, random); }};
  const bool at_once = random_.one_in(4);
  std::vector<std::jthread> threads;
  for (; !actions.empty(); actions.pop_back()) {
    std::swap(actions[random_.below(actions.size())], actions.back());
    at_once ? void(threads.emplace_back(actions.back(), random_.split()))
            : actions.back()(random_.split());
  }
}

template <class Part>
void Parts::end_one(std::unique_ptr<Part>& part, Random random) const {
  if (ending_ == Logbook::Ending::by_force && random.one_in(2)) {
    part->shutdown_now();
  } else if (random.one_in(3)) {
    part->shutdown();
  } else if (!outlast_their_work_) {
    part.reset();
  } else if constexpr (std::same_as<Part, ThreadPool>) {
    part->close();
  } else {
    part->shutdown();
    part->await_termination(Duration::never());
  }
}

void Parts::end_together(Duration budget) {
  const std::size_t first = random_.below(2);
  const bool in_time = shutdown_within(budget, pool(first), scheduler(), pool(1 - first));
  expect(in_time || ending_ == Logbook::Ending::by_force, "a joint shutdown ends with its work");
}

void Parts::end() {
  if (ending_ == Logbook::Ending::together) {
    end_together(50s);
  } else if (ending_ == Logbook::Ending::by_force && random_.one_in(2)) {
    end_together(random_.moment() * random_.below(10));
  } else {
    in_any_order([this](auto& part, Random random) { end_one(part, random); });
  }
  in_any_order([](auto& part, Random /*random*/) {
    expect(!part || part->await_termination(Duration::never()), "a part that has ended terminates");
  });
}

void Parts::destroy() {
  in_any_order([](auto& part, Random /*random*/) { part.reset(); });
}

}  // namespace crewpool::stress
