#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <cstddef>
#include <future>
#include <utility>

#include "workloads/composition.hpp"
#include "workloads/fork_join.hpp"
#include "workloads/pool.hpp"
#include "workloads/pool_features.hpp"

namespace {

// oneTBB calls tasks through a const reference.
template <class Result>
struct PackagedTask {
  void operator()() const { task(); }

  mutable std::packaged_task<Result()> task;
};

struct Loops {
  static void nested_for(std::size_t count, auto body) {
    using Range = tbb::blocked_range<std::size_t>;
    tbb::parallel_for(Range(0, count), [body](const Range& range) {
      for (std::size_t i = range.begin(); i != range.end(); ++i) body(i);
    });
  }
};

// By default oneTBB starts one worker fewer than there are cores, and keeps a place in each arena
// for the caller. A producer that only enqueues never takes that place, so both limits are lifted.
class Pool : public Loops {
 public:
  explicit Pool(std::size_t workers)
      : limit_(tbb::global_control::max_allowed_parallelism, workers + 1),
        arena_(static_cast<int>(workers), 0) {}

  ~Pool() {
    arena_.execute([this] { children_.wait(); });
  }

  template <class F>
  void execute(F task) {
    arena_.enqueue(std::move(task));
  }

  // Onto the worker's own deque, as oneTBB recommends for a task's children.
  template <class F>
  void spawn(F task) {
    children_.run(std::move(task));
  }

  template <class F>
  auto submit(F task) {
    using Result = decltype(task());
    PackagedTask<Result> packaged{std::packaged_task<Result()>(std::move(task))};
    auto future = packaged.task.get_future();
    execute(std::move(packaged));
    return future;
  }

 private:
  tbb::global_control limit_;
  tbb::task_arena arena_;
  tbb::task_group children_;
};

// Priorities belong to arenas, which share the workers.
class PriorityPool : public Pool {
 public:
  explicit PriorityPool(std::size_t workers)
      : Pool(workers),
        low_(static_cast<int>(workers), 0, tbb::task_arena::priority::low),
        high_(static_cast<int>(workers), 0, tbb::task_arena::priority::high) {}

  template <class F>
  void execute_at(int level, F task) {
    if (level == 1) return execute(std::move(task));
    (level == 0 ? low_ : high_).enqueue(std::move(task));
  }

 private:
  tbb::task_arena low_;
  tbb::task_arena high_;
};

// Here the caller works too, as oneTBB intends, and counts as one of the threads.
class ForkJoin : public Loops {
 public:
  explicit ForkJoin(std::size_t threads) : arena_(static_cast<int>(threads)) {}

  void enter(const auto& work) { arena_.execute(work); }
  static void invoke(const auto& f, const auto& g) { tbb::parallel_invoke(f, g); }
  void parallel_for(std::size_t count, const auto& body) {
    enter([&] { nested_for(count, body); });
  }

  template <class F>
  void spawn_and_wait(std::size_t count, F task) {
    arena_.execute([&] {
      tbb::task_group group;
      for (std::size_t i = 0; i < count; ++i) group.run(task);
      group.wait();
    });
  }

 private:
  tbb::task_arena arena_;
};

}  // namespace

int main(int argc, char** argv) {
  return bench::contender_main(
      argc, argv,
      {bench::pool_rows<Pool>(), bench::priorities_row<PriorityPool>(),
       bench::task_group_row<ForkJoin>(), bench::fork_join_rows<ForkJoin>(),
       bench::loop_latency_row<Pool>()});
}
