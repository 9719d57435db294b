// A coroutine may end on another thread while the call that started it is still returning.

#include <atomic>
#include <coroutine>
#include <memory>
#include <thread>
#include <utility>

#include "future/fixture.hpp"

namespace crewpool::test {
namespace {

class CoroutineStart : public Composition {
 protected:
  // A parameter that logs whether the thread that made it also destroys it.
  std::shared_ptr<void> parameter() {
    return on_destruction([this, starter = std::this_thread::get_id()] {
      log.add(std::this_thread::get_id() == starter ? "by starter" : "by another");
    });
  }

  // Ends on the worker, after the starting call has returned.
  Future<void> end_on_worker(std::shared_ptr<void> /*parameter*/) {
    co_await resume_on(pool);
    gate.pass();
    pool.execute([this] { started.open(); });
  }
  void await_its_end() {
    gate.open();
    started.pass();
  }
};

// Runs the rest of the coroutine before it returns.
struct RunToTheEnd : std::suspend_always {
  void await_suspend(std::coroutine_handle<> frame) const {
    on_another_thread ? std::thread(frame).join() : frame.resume();
  }
  bool on_another_thread;
};

Future<int> end_in_awaiter(bool on_another_thread, std::shared_ptr<void> /*parameter*/) {
  co_await RunToTheEnd{{}, on_another_thread};
  co_return 7;
}

TEST_F(CoroutineStart, AnAwaiterMayEndItInlineOrOnAnotherThread) {
  Future<int> here = end_in_awaiter(false, parameter());
  EXPECT_EQ(log.text(), "by starter");
  Future<int> there = end_in_awaiter(true, parameter());
  EXPECT_EQ(log.text(), "by starter by starter");
  EXPECT_EQ(here.get() + there.get(), 14);
}

TEST_F(CoroutineStart, NoOtherThreadDestroysTheFrameUntilTheCallIsKnownToBeOver) {
  const Future<void> untouched = end_on_worker(parameter());
  await_its_end();
  EXPECT_EQ(log.text(), "");
  EXPECT_TRUE(untouched.done());
  EXPECT_EQ(log.text(), "by starter");
}

TEST_F(CoroutineStart, AUseOfTheFutureOnAnotherThreadProvesIt) {
  Future<void> future = end_on_worker(parameter());
  await_its_end();
  std::thread([&] { future.get(); }).join();
  EXPECT_EQ(log.text(), "by another");
}

TEST_F(CoroutineStart, MovingOrDroppingTheFutureProvesIt) {
  Future<void> kept;
  kept = end_on_worker(parameter());
  end_on_worker(parameter());
  gate.open();
  EXPECT_EQ(log.await(2), (Strings{"by another", "by another"}));
}

TEST_F(CoroutineStart, TheStartersNextWaitProvesIt) {
  const Future<void> untouched = end_on_worker(parameter());
  await_its_end();
  pool.wait_idle();
  EXPECT_EQ(log.text(), "by starter");
}

TEST_F(CoroutineStart, TheEndOfTheStartersTaskOrThreadProvesIt) {
  std::unique_ptr<Future<void>> first;
  std::unique_ptr<Future<void>> second;
  // NOLINTBEGIN(modernize-make-unique): that would move the future
  pool.execute([&] { first.reset(new Future<void>(end_on_worker(parameter()))); });
  std::thread([&] { second.reset(new Future<void>(end_on_worker(parameter()))); }).join();
  // NOLINTEND(modernize-make-unique)
  gate.open();
  EXPECT_EQ(log.await(2).size(), 2U);
  pool.wait_idle();
}

TEST_F(CoroutineStart, NoFrameIsLostWhenTheEndRacesTheCall) {
  const auto token = std::make_shared<int>();
  const auto hop = [](ThreadPool& to, std::shared_ptr<int> /*parameter*/) -> Future<void> {
    co_await resume_on(to);
  };
  for (int i = 0; i < very_many / 4; ++i) {
    hop(pool, token).get();
    ASSERT_EQ(token.use_count(), 1);
  }
}

}  // namespace
}  // namespace crewpool::test
