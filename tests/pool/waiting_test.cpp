// A worker that waits for a task of its own pool.

#include <array>
#include <list>

#ifdef __linux__
#include <unistd.h>

#include "support/process.hpp"
#endif

#include "support/support.hpp"

namespace crewpool::test {
namespace {

std::thread::id own_id() { return std::this_thread::get_id(); }

TEST(Waiting, LeavesTheChildToAFreeWorker) {
  for (const bool prestart : {false, true}) {
    ThreadPool pool({.core_threads = 2, .prestart = prestart});
    const auto runs_inside = [&] {
      int inside = 0;
      for (int i = 0; i < 200; ++i) inside += pool.submit(own_id).get() == own_id();
      return inside;
    };
    EXPECT_EQ(pool.submit(runs_inside).get(), 0);
  }
}

TEST(Waiting, RunsTheChildOnceTheFreeWorkerHasTakenSomethingElse) {
  Gate gate;
  ThreadPool pool({.core_threads = 2, .max_threads = 4, .prestart = true});
  const auto parent = [&] {
    pool.execute(gate.blocker());
    return pool.submit(own_id).get() == own_id();
  };
  EXPECT_TRUE(pool.submit(parent).get());
  EXPECT_EQ(pool.stats().largest, 2U);
  gate.open();
}

TEST(Waiting, DoesNotDependOnAWorkerThatIsStuckInItsStartHook) {
  Gate hook;
  std::atomic<int> starts = 0;
  ThreadPool pool({.core_threads = 2, .on_thread_start = [&] {
                     if (++starts == 2) hook.pass();
                   }});
  const auto parent = [&] {
    int inside = 0;
    for (int i = 0; i < 1'000; ++i) inside += pool.submit(own_id).get() == own_id();
    return inside;
  };
  EXPECT_EQ(pool.submit(parent).get(), 1'000);
  hook.open();
}

// The waiter of a race, one input that is running, and one that is queued behind it.
TEST(Waiting, InARaceRunsNoInputWhileAnotherIsRunning) {
  for (const bool as_batch : {false, true}) {
    Gate fast;
    Sleeper waiter;
    std::atomic<bool> slow_ran_inside = false;
    ThreadPool pool({.core_threads = 2, .prestart = true});
    Future<void> done = pool.submit([&] {
      const std::array<std::function<void()>, 2> inputs{
          fast.blocker(), [&, parent = own_id()] { slow_ran_inside = own_id() == parent; }};
      waiter.enrol();
      if (as_batch) return invoke_any(pool, inputs);
      std::vector<Future<void>> futures(2);
      futures[1] = pool.submit(inputs[0]);
      futures[0] = pool.submit(inputs[1]);
      when_any(std::move(futures)).get();
    });
    fast.await_arrivals();
    waiter.await_sleep();
    fast.open();
    done.get();
    pool.wait_idle();
    EXPECT_FALSE(slow_ran_inside);
  }
}

TEST(Waiting, InARaceRunsAnInputOnceNoOtherIsRunning) {
  Gate first_step;
  Promise<void> never_set;
  ThreadPool other(1);
  ThreadPool pool(1);
  Sleeper waiter;
  const Future<void> done = pool.submit([&] {
    std::vector<Future<void>> futures;
    futures.push_back(other.submit([&] {
      first_step.pass();
      return never_set.get_future();
    }));
    futures.push_back(pool.submit([] {}));
    first_step.await_arrivals();
    waiter.enrol();
    when_any(std::move(futures)).get();
  });
  waiter.await_sleep();
  first_step.open();
  EXPECT_TRUE(done.wait_for(patience));
}

TEST(Waiting, InARaceRunsTheRestOfAnInputThatIsRunning) {
  Gate gate;
  Promise<void> never_set;
  ThreadPool pool({.core_threads = 2, .prestart = true});
  const Future<void> done = pool.submit([&] {
    std::vector<Future<void>> both;
    both.push_back(pool.submit(gate.blocker()));
    both.push_back(pool.submit([&] { gate.open(); }));
    std::vector<Future<void>> futures;
    futures.push_back(never_set.get_future());
    futures.push_back(when_all(std::move(both)));
    when_any(std::move(futures)).get();
  });
  EXPECT_TRUE(done.wait_for(patience));
}

// Each task waits for the one before, and the last starts first.
int sum_of_a_chain(ThreadPool& pool, int length) {
  const auto parent = [&] {
    Future<int> last = ready_future(0);
    for (int i = 0; i < length; ++i) {
      last = pool.submit([before = std::move(last)]() mutable { return before.get() + 1; });
    }
    return last.get();
  };
  return pool.submit(parent).get();
}

TEST(Waiting, GoesOnOnAnotherThreadNearTheEndOfItsStack) {
  const std::size_t small_stack = has_linux_back_end() ? 128 << 10 : 0;
  ThreadPool pool({.core_threads = 1, .stack_size = small_stack});
  const auto length = static_cast<int>(scaled_down(20'000));
  EXPECT_EQ(sum_of_a_chain(pool, length), length);
  EXPECT_EQ(pool.stats().largest, 1U);
}

TEST(Waiting, FailsClearlyNearTheEndOfAStackThatHooksHaveSetUp) {
  if (!has_linux_back_end()) GTEST_SKIP() << "the portable back end cannot size stacks";
  ThreadPool pool({.core_threads = 1,
                   .on_error = [](const std::exception_ptr&) {},
                   .stack_size = 128 << 10,
                   .on_thread_start = [] {}});
  EXPECT_TRUE(throws<Rejected>([&] { sum_of_a_chain(pool, 10'000); }, "raise stack_size"));
}

// A future that counts how often a waiting worker has looked behind it.
class Watched final : public detail::Holding<void> {
 public:
  explicit Watched(std::atomic<std::size_t>& looks) : looks_(looks) {}

 private:
  void list_inputs(Inputs& /*inputs*/) override { ++looks_; }
  std::atomic<std::size_t>& looks_;
};

TEST(Waiting, OnACompletionQueueLooksAtEachPendingMemberOnce) {
  constexpr std::size_t pending = 200;
  constexpr std::size_t takes = 20;
  std::atomic<std::size_t> looks = 0;
  std::vector<detail::Ref<Watched>> members;
  std::array<Promise<void>, takes> triggers;
  std::array<Sleeper, takes> taker;
  CompletionQueue<void> queue;
  ThreadPool pool(1);
  for (std::size_t i = 0; i < pending; ++i) {
    members.emplace_back(new Watched(looks));
    queue.add(Future<void>(detail::Ref<detail::FutureState>(members.back().get())));
  }
  // Only the worker that takes can run these steps.
  for (Promise<void>& trigger : triggers) {
    queue.add(trigger.get_future().then(pool, [] {}).then(pool, [] {}));
  }
  Future<void> done = pool.submit([&] {
    for (Sleeper& sleeper : taker) {
      sleeper.enrol();
      queue.take()->get();
    }
  });
  for (std::size_t i = 0; i < takes; ++i) {
    taker[i].await_sleep();
    triggers[i].set_value();
  }
  done.get();
  EXPECT_LE(looks, pending);
  queue.cancel_all();
}

#ifdef __linux__
TEST(Waiting, ForManyInputsIsWokenByNoneButTheLast) {
  constexpr int inputs = 50;
  std::array<Promise<void>, inputs> promises;
  Sleeper waiter;
  ThreadPool pool(1);
  Strings thread(1);
  std::vector<Future<void>> futures;
  futures.reserve(promises.size());
  for (Promise<void>& promise : promises) futures.push_back(promise.get_future());
  Future<void> done = pool.submit([&, all = when_all(std::move(futures))]() mutable {
    thread[0] = "self/task/" + std::to_string(gettid());
    waiter.enrol();
    all.get();
  });
  int woke_it = 0;
  for (Promise<void>& promise : promises) {
    waiter.await_sleep();
    const std::string before = activity_of(thread);
    promise.set_value();
    woke_it += activity_of(thread) != before;
  }
  done.get();
  EXPECT_LT(woke_it, inputs / 2);  // at first it may only have seemed asleep, on a lock
}
#endif

}  // namespace
}  // namespace crewpool::test
