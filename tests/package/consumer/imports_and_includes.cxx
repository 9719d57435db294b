// Instantiates templates of each layer through the module. If every result is right, it prints
// crewpool's version.
#include <chrono>
#include <format>
#include <future>
#include <iostream>
#include <vector>

import crewpool;

using namespace std::chrono_literals;

crewpool::Future<int> answer(crewpool::ThreadPool& pool);

int main() {
  crewpool::ThreadPool pool({.core_threads = 2});
  crewpool::Scheduler scheduler(pool);
  std::future<int> retried =
      crewpool::retry(pool, scheduler, [&] { return answer(pool); }).with_timeout(scheduler, 5min);

  crewpool::Channel<int> channel(1);
  auto [sent, received] = crewpool::when_all(channel.send(7), channel.receive()).get();
  std::vector<int> numbers{3, 1, 2};
  crewpool::parallel_sort(pool, numbers);

  const crewpool::Cron cron("30 2 * * *", "UTC");
  const bool right = retried.get() == 42 && received == 7 && numbers.front() == 1 &&
                     std::format("{}, {}", crewpool::RunState::running, cron) ==
                         "running, CRON_TZ=UTC 30 2 * * *";
  if (right) std::cout << crewpool::version_string << '\n';
}
