// folly's fastest semaphore, which serves its newest waiter first.
#include <folly/executors/CPUThreadPoolExecutor.h>
#include <folly/synchronization/LifoSem.h>

#include <cstddef>
#include <cstdint>

#include "workloads/flow.hpp"

namespace {

struct Semaphore : folly::LifoSem {
  explicit Semaphore(std::size_t permits) : folly::LifoSem(static_cast<std::uint32_t>(permits)) {}

  void hold(const auto& f) {
    wait();
    f();
    post();
  }
  bool try_hold(const auto& f) {
    if (!tryWait()) return false;
    f();
    post();
    return true;
  }
};

// The submitter waits for a permit, which its task gives back.
class Limited {
 public:
  Limited(std::size_t workers, std::size_t limit) : semaphore_(limit), executor_(workers) {}

  void execute(auto task) {
    semaphore_.wait();
    executor_.add([this, task] {
      task();
      semaphore_.post();
    });
  }

 private:
  Semaphore semaphore_;
  folly::CPUThreadPoolExecutor executor_;
};

}  // namespace

int main(int argc, char** argv) {
  return bench::contender_main(
      argc, argv, {bench::semaphore_rows<Semaphore>(), bench::limited_rows<Limited>()});
}
