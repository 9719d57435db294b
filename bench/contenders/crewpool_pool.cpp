#include <crewpool/crewpool.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "workloads/pool.hpp"
#include "workloads/pool_features.hpp"

namespace {

using crewpool::PoolOptions;
using crewpool::ThreadPool;

template <std::size_t Capacity>
struct PoolWithQueue : ThreadPool {
  explicit PoolWithQueue(std::size_t workers)
      : ThreadPool(PoolOptions{.core_threads = workers, .queue_capacity = Capacity}) {}
};

struct ThreadsFirstPool : ThreadPool {
  explicit ThreadsFirstPool(std::size_t workers)
      : ThreadPool(PoolOptions{
            .core_threads = 0, .max_threads = workers, .growth = crewpool::Growth::threads_first}) {
  }
};

struct PriorityPool : ThreadPool {
  explicit PriorityPool(std::size_t workers)
      : ThreadPool(PoolOptions{.core_threads = workers,
                               .queue = std::make_shared<crewpool::PriorityQueue>()}) {}

  template <class F>
  void execute_at(int level, F task) {
    execute(std::move(task), {.priority = level});
  }
};

struct MeteredPool : ThreadPool {
  explicit MeteredPool(std::size_t workers)
      : ThreadPool(PoolOptions{.core_threads = workers, .metrics = true}) {}
};

crewpool::ContextLocal<std::uint64_t> current_request;

struct ContextPool : ThreadPool {
  explicit ContextPool(std::size_t workers)
      : ThreadPool(PoolOptions{.core_threads = workers, .decorator = wrap}) {}

  static crewpool::Task wrap(crewpool::Task task) {
    return [task = std::move(task)]() mutable { task(); };
  }
  static auto enter_request(std::uint64_t id) { return current_request.set(id); }
  static std::uint64_t request_id() { return *current_request.get(); }
};

}  // namespace

int main(int argc, char** argv) {
  return bench::contender_main(
      argc, argv,
      {bench::pool_rows<ThreadPool, PoolWithQueue<crewpool::unbounded>>(),
       bench::small_queue_row<PoolWithQueue<bench::small_queue_capacity>>(),
       bench::hand_off_row<PoolWithQueue<0>>(), bench::threads_first_row<ThreadsFirstPool>(),
       bench::priorities_row<PriorityPool>(), bench::context_row<ContextPool>(),
       bench::cancel_row<ThreadPool>(), bench::lifecycle_row<ThreadPool>(),
       bench::metrics_row<ThreadPool, MeteredPool>()});
}
