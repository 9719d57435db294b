// The pool that people write around moodycamel's blocking queue.
#include <blockingconcurrentqueue.h>

#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "workloads/pool.hpp"
#include "workloads/pool_features.hpp"

namespace {

class Pool {
 public:
  explicit Pool(std::size_t workers) {
    while (workers_.size() < workers) workers_.emplace_back([this] { work(); });
  }

  ~Pool() {
    for (std::size_t i = 0; i < workers_.size(); ++i) queue_.enqueue(nullptr);
  }

  template <class F>
  void execute(F task) {
    queue_.enqueue(std::move(task));
  }

  template <class F>
  auto submit(F task) {
    auto packaged = std::make_shared<std::packaged_task<decltype(task())()>>(std::move(task));
    auto future = packaged->get_future();
    execute([packaged = std::move(packaged)] { (*packaged)(); });
    return future;
  }

 private:
  void work() {
    moodycamel::ConsumerToken token(queue_);
    while (true) {
      std::function<void()> task;
      queue_.wait_dequeue(token, task);
      if (!task) return;
      task();
    }
  }

  moodycamel::BlockingConcurrentQueue<std::function<void()>> queue_;
  std::vector<std::jthread> workers_;
};

}  // namespace

int main(int argc, char** argv) {
  return bench::contender_main(argc, argv,
                               {bench::pool_rows<Pool>(), bench::lifecycle_row<Pool>()});
}
