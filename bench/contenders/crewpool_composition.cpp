#include <crewpool/crewpool.hpp>

#include <cstddef>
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

  template <class F>
  void spawn_and_wait(std::size_t count, F task) {
    crewpool::TaskGroup group(*this);
    for (std::size_t i = 0; i < count; ++i) group.spawn(task);
    group.wait();
  }
};

}  // namespace

int main(int argc, char** argv) {
  return bench::contender_main(argc, argv,
                               {bench::continuation_row<Pool>(), bench::serial_row<Pool>(),
                                bench::coroutine_row<Pool>(), bench::task_group_row<Pool>(),
                                bench::close_row<Pool>(), bench::serial_submitters_row<Pool>()});
}
