#include <folly/Singleton.h>
#include <folly/coro/Collect.h>
#include <folly/coro/CurrentExecutor.h>
#include <folly/coro/Task.h>
#include <folly/executors/CPUThreadPoolExecutor.h>
#include <folly/executors/SerialExecutor.h>
#include <folly/executors/task_queue/LifoSemMPMCQueue.h>
#include <folly/futures/Future.h>
#include <folly/io/async/Request.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "workloads/composition.hpp"
#include "workloads/pool.hpp"
#include "workloads/pool_features.hpp"

namespace {

using Executor = folly::CPUThreadPoolExecutor;

template <class F>
folly::coro::Task<void> hopper(std::size_t times, F after_hop) {
  for (std::size_t i = 0; i < times; ++i) {
    co_await folly::coro::co_reschedule_on_current_executor;
    after_hop();
  }
}

folly::coro::Task<std::size_t> awaiter(Executor& executor, std::size_t tasks) {
  std::size_t sum = 0;
  for (std::size_t i = 0; i < tasks; ++i) sum += co_await folly::via(&executor, [] { return 1U; });
  co_return sum;
}

folly::coro::Task<unsigned> fibonacci(unsigned n) {
  co_await folly::coro::co_reschedule_on_current_executor;
  if (n < 2) co_return n;
  const auto [a, b] = co_await folly::coro::collectAll(fibonacci(n - 1), fibonacci(n - 2));
  co_return a + b;
}

// By default the executor starts its threads on demand, so it also serves as a threads-first pool.
class Pool {
 public:
  class Serial {
   public:
    explicit Serial(Pool& pool) : serial_(folly::SerialExecutor::create(&pool.executor_)) {}

    void execute(folly::Func task) { serial_->add(std::move(task)); }

   private:
    folly::Executor::KeepAlive<folly::SerialExecutor> serial_;
  };

  template <class... Options>
  explicit Pool(std::size_t workers, Options... options)
      : executor_(workers, std::move(options)...) {}

  void execute(folly::Func task) { executor_.add(std::move(task)); }

  template <class F>
  auto submit(F task) {
    return folly::via(&executor_, std::move(task));
  }

  template <class T, class F>
  static auto then(folly::Future<T>&& future, F step) {
    return std::move(future).thenValue(std::move(step));
  }

  template <class F>
  void hop(std::size_t coroutines, std::size_t times, F after_hop) {
    std::vector<folly::SemiFuture<folly::Unit>> ends;
    while (ends.size() < coroutines) {
      ends.push_back(folly::coro::co_withExecutor(&executor_, hopper(times, after_hop)).start());
    }
    for (auto& end : ends) std::move(end).get();
  }

  std::size_t await_each(std::size_t tasks) {
    return folly::coro::co_withExecutor(&executor_, awaiter(executor_, tasks)).start().get();
  }
  unsigned fib(unsigned n) {
    return folly::coro::co_withExecutor(&executor_, fibonacci(n)).start().get();
  }

 protected:
  Executor executor_;
};

// folly's levels lie around 0.
struct PriorityPool : Pool {
  explicit PriorityPool(std::size_t workers) : Pool(workers, std::int8_t{bench::priority_levels}) {}

  void execute_at(int level, folly::Func task) {
    executor_.addWithPriority(std::move(task), static_cast<std::int8_t>(level - 1));
  }
};

struct SmallQueuePool : Pool {
  using Queue = folly::LifoSemMPMCQueue<Executor::CPUTask, folly::QueueBehaviorIfFull::BLOCK>;

  explicit SmallQueuePool(std::size_t workers)
      : Pool(workers, std::make_unique<Queue>(bench::small_queue_capacity)) {}
};

struct Request : folly::RequestData {
  explicit Request(std::uint64_t request_id) : id(request_id) {}
  bool hasCallback() override { return false; }

  static inline const folly::RequestToken token{"request"};
  std::uint64_t id;
};

struct ContextPool : Pool {
  using Pool::Pool;

  void execute(folly::Func task) {
    Pool::execute([task = std::move(task)]() mutable { task(); });
  }
  static auto enter_request(std::uint64_t id) {
    return folly::ShallowCopyRequestContextScopeGuard(Request::token,
                                                      std::make_unique<Request>(id));
  }
  static std::uint64_t request_id() {
    return static_cast<Request*>(folly::RequestContext::get()->getContextData(Request::token))->id;
  }
};

// folly's pool always times its tasks.
struct Service : Pool {
  using Pool::Pool;

  auto request(std::uint64_t id, std::chrono::seconds limit, auto next) {
    const auto scope = ContextPool::enter_request(id);
    return submit([] { return ContextPool::request_id(); }).within(limit).thenValue(next);
  }
};

}  // namespace

int main(int argc, char** argv) {
  folly::SingletonVault::singleton()->registrationComplete();  // for the timekeeper of within()
  return bench::contender_main(
      argc, argv,
      {bench::pool_rows<Pool>(), bench::small_queue_row<SmallQueuePool>(),
       bench::threads_first_row<Pool>(), bench::context_row<ContextPool>(),
       bench::priorities_row<PriorityPool>(), bench::lifecycle_row<Pool>(),
       bench::continuation_row<Pool>(), bench::serial_row<Pool>(), bench::coroutine_row<Pool>(),
       bench::awaiting_rows<Pool>(), bench::request_row<Service>()});
}
