#include <crewpool/crewpool.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "workloads/composition.hpp"
#include "workloads/many_threads.hpp"

namespace {

template <class F>
crewpool::Future<void> hopper(crewpool::ThreadPool& pool, std::size_t times, F after_hop) {
  for (std::size_t i = 0; i < times; ++i) {
    co_await crewpool::resume_on(pool);
    after_hop();
  }
}

crewpool::Future<std::size_t> awaiter(crewpool::ThreadPool& pool, std::size_t tasks) {
  co_await crewpool::resume_on(pool);
  std::size_t sum = 0;
  for (std::size_t i = 0; i < tasks; ++i) sum += co_await pool.submit([] { return 1U; });
  co_return sum;
}

crewpool::Future<unsigned> fibonacci(crewpool::ThreadPool& pool, unsigned n) {
  co_await crewpool::resume_on(pool);
  if (n < 2) co_return n;
  auto first = fibonacci(pool, n - 1);
  auto second = fibonacci(pool, n - 2);
  const unsigned a = co_await first;
  co_return a + co_await second;
}

struct Pool : crewpool::ThreadPool {
  using Serial = crewpool::SerialExecutor;
  using ThreadPool::ThreadPool;

  template <class T, class F>
  auto then(crewpool::Future<T>&& future, F step) {
    return std::move(future).then(*this, std::move(step));
  }

  template <class F>
  void hop(std::size_t coroutines, std::size_t times, F after_hop) {
    std::vector<crewpool::Future<void>> ends(coroutines);
    for (auto& end : ends) end = hopper(*this, times, after_hop);
    for (auto& end : ends) end.get();
  }

  std::size_t await_each(std::size_t tasks) { return awaiter(*this, tasks).get(); }
  unsigned fib(unsigned n) { return fibonacci(*this, n).get(); }

  template <class F>
  void spawn_and_wait(std::size_t count, F task) {
    crewpool::TaskGroup group(*this);
    for (std::size_t i = 0; i < count; ++i) group.spawn(task);
    group.wait();
  }
};

class Service : public crewpool::ThreadPool {
 public:
  explicit Service(std::size_t workers)
      : ThreadPool(crewpool::PoolOptions{.core_threads = workers, .metrics = true}) {}

  auto request(std::uint64_t id, std::chrono::seconds limit, auto next) {
    const auto scope = current_.set(id);
    return submit([this] { return *current_.get(); })
        .with_timeout(scheduler_, limit)
        .then(*this, next);
  }

 private:
  crewpool::ContextLocal<std::uint64_t> current_;
  crewpool::Scheduler scheduler_{*this};
};

}  // namespace

int main(int argc, char** argv) {
  return bench::contender_main(
      argc, argv,
      {bench::continuation_row<Pool>(), bench::serial_row<Pool>(), bench::coroutine_row<Pool>(),
       bench::awaiting_rows<Pool>(), bench::task_group_row<Pool>(), bench::request_row<Service>(),
       bench::close_row<Pool>(), bench::serial_submitters_row<Pool>()});
}
