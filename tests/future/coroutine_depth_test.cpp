// Coroutines use constant stack, however many wait for each other.

#include "future/fixture.hpp"

namespace crewpool::test {
namespace {

class ManyCoroutines : public Composition {
 protected:
  Future<int> sum_in_turn(int count) {
    int sum = 0;
    for (int i = 0; i < count; ++i) sum += co_await pool.submit([] { return 1; });
    co_return sum;
  }

  Future<int> nest(int depth) {
    co_await resume_on(pool);
    if (depth == 0) co_return 0;
    co_return 1 + co_await nest(depth - 1);
  }

  static Future<int> pass_on(Future<int> input) { co_return co_await input; }
};

TEST_F(ManyCoroutines, AwaitVeryManyTimesUnderAWaitingWorker) {
  EXPECT_EQ(pool.submit([&] { return sum_in_turn(very_many).get(); }).get(), very_many);
}

TEST_F(ManyCoroutines, NestVeryDeepUnderAWaitingWorker) {
  EXPECT_EQ(pool.submit([&] { return nest(very_many).get(); }).get(), very_many);
}

TEST_F(ManyCoroutines, AVeryLongChainSettlesOrIsCancelled) {
  for (const bool cancels : {false, true}) {
    Promise<int> start;
    Future<int> end = start.get_future();
    for (int i = 0; i < very_many / 2; ++i) end = pass_on(std::move(end));
    if (cancels) end.cancel_and_wait();
    EXPECT_EQ(start.set_value(7), !cancels);
    EXPECT_EQ(fate_of(std::move(end)), cancels ? "cancelled" : "value");
  }
}

}  // namespace
}  // namespace crewpool::test
