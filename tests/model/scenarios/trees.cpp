// Cancelling a random tree of steps, gatherings, timeouts and coroutines.

#include <crewpool/crewpool.hpp>

#include <array>

#include "scenarios/support.hpp"

namespace scenarios {
namespace {

class Forest {
 public:
  Future<void> tree(unsigned depth) {
    if (depth == 0 && model::choose(4) == 0) return scheduler_.schedule(20us, body());
    if (depth == 0) return pool_.submit(body());
    const auto branch = [this, depth] { return tree(depth - 1); };
    switch (model::choose(5)) {
      case 0:
        return branch().then(pool_, body());
      case 1:
        return tree(0).then(pool_, branch);
      case 2:
        return when_all(branch(), branch()).then(pool_, [](auto) {});
      case 3:
        return await_then_work(depth - 1);
      default:
        return branch().with_timeout(scheduler_, 1000s);
    }
  }

  // A body that still runs races with this.
  void reuse_data() { data_ = {}; }
  std::size_t pending_timers() {
    pool_.wait_idle();  // a worker that has settled a timeout's input may be about to cancel its
                        // timer
    return scheduler_.stats().pending;
  }

 private:
  std::function<void()> body() {
    return [&value = data_.at(used_.fetch_add(1, relaxed))] {
      dawdle(60us);
      ++value;
    };
  }

  Future<void> await_then_work(unsigned depth) {
    const Capture local = capture();
    if (model::choose(2) == 0) co_await resume_on(pool_);
    Future<void> first = tree(depth);
    co_await first;
    Future<void> second = pool_.submit([&] { ++*local; });
    co_await second;
  }

  std::array<int, 32> data_{};
  Atomic<std::size_t> used_{0};
  ThreadPool pool_{2};
  Scheduler scheduler_{pool_};
};

SCENARIO(cancel_and_wait_outlasts_every_body_of_a_tree) {
  Forest forest;
  Future<void> root = forest.tree(1 + model::choose(3));
  dawdle();
  if (model::choose(2) == 0) root.cancel();
  root.cancel_and_wait();
  forest.reuse_data();
  CHECK(forest.pending_timers() == 0);
}

SCENARIO(cancel_and_wait_outlasts_a_tree_that_another_thread_cancels) {
  Forest forest;
  Future<void> root = forest.tree(1 + model::choose(2));
  dawdle();
  at_once([&] { root.cancel_and_wait(); },
          [&] {
            root.wait_for(100us);
            root.cancel_and_wait();
            forest.reuse_data();
          });
}

}  // namespace
}  // namespace scenarios
