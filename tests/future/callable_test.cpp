// The standard conventions for callables and ranges.

#include <algorithm>
#include <atomic>
#include <vector>

#include "future/fixture.hpp"

namespace crewpool::test {
namespace {

using Callables = Composition;

struct User {
  std::string name;
  std::size_t length() const { return name.size(); }
};

TEST_F(Callables, MemberPointersAreInvoked) {
  const std::string name(100, 'x');
  const auto user_future = [&] { return ready_future(User{name}); };
  Future<std::string> by_mem_fn = user_future().then(pool, std::mem_fn(&User::name));
  EXPECT_EQ(by_mem_fn.get(), name);
  EXPECT_EQ(user_future().then(pool, &User::name).get(), name);
  const auto owned = [&] { return ready_future(std::make_unique<User>(name)); };
  static_assert(std::same_as<decltype(owned().then(pool, &User::name)), Future<std::string>>);
  static_assert(
      std::same_as<decltype(owned().then(pool, std::mem_fn(&User::name))), Future<std::string>>);
  EXPECT_EQ(user_future().then(pool, &User::length).get(), 100U);
}

TEST_F(Callables, OneShotBodiesAreCalledAsRvalues) {
  const auto bound = [&] {
    return std::bind_front([&](std::unique_ptr<int> value) { log.add(std::to_string(*value)); },
                           std::make_unique<int>(1));
  };
  struct Either {
    void operator()() & { log.add("lvalue"); }
    void operator()() && { log.add("rvalue"); }
    Log& log;
  };
  pool.execute(bound());
  pool.submit(bound());
  SerialExecutor(pool).submit(bound()).get();
  ready_future().then(pool, Either{log}).get();
  pool.execute(Either{log});
  pool.wait_idle();
  Scheduler scheduler(pool, {.clock = &clock});
  scheduler.schedule_at_fixed_rate(1s, 1s, Either{log});
  clock.advance(1s);
  EXPECT_EQ(log.text(), "1 1 1 rvalue rvalue lvalue");
}

TEST_F(Callables, AVariadicLambdaGetsNoToken) {
  const auto count = [](auto&&... args) { return sizeof...(args); };
  EXPECT_EQ(pool.submit(count).get(), 0U);
  EXPECT_EQ(ready_future(1).then(pool, count).get(), 1U);
}

#ifdef __cpp_lib_move_only_function
TEST_F(Callables, AnEmptyMoveOnlyFunctionIsRefused) {
  using Function = std::move_only_function<void()>;
  EXPECT_THROW(pool.execute(Function()), std::invalid_argument);
  EXPECT_THROW(pool.submit(Function()), std::invalid_argument);
  EXPECT_THROW(ready_future().then(pool, Function()), std::invalid_argument);
}
#endif

TEST_F(Callables, InvokeWalksAViewOnce) {
  const auto tasks = [&](std::vector<std::string>& words) {
    return words | std::views::as_rvalue | std::views::transform([&](std::string word) {
             log.add(word);
             return [word = std::move(word)] { return word; };
           });
  };
  Strings words{"a", "b"};
  auto results = invoke_all(pool, tasks(words));
  EXPECT_EQ(results[0].get() + results[1].get(), "ab");
  words = {"c"};
  EXPECT_EQ(invoke_any(pool, tasks(words)), "c");
  EXPECT_EQ(log.text(), "a b c");
}

TEST_F(Callables, WhenAllWalksAViewOnce) {
  std::vector<Future<int>> futures(4);
  for (int i = 0; Future<int>& future : futures) future = ready_future(i++);
  int looks = 0;
  auto every_other = futures | std::views::filter([&](const auto&) { return looks++ % 2 == 0; });
  EXPECT_EQ(when_all(std::move(every_other)).get(), (std::vector{0, 2}));

  const auto square = [&](int i) { return pool.submit([i] { return i * i; }); };
  EXPECT_EQ(when_all(std::views::iota(1, 4) | std::views::transform(square)).get(),
            (std::vector{1, 4, 9}));
}

TEST_F(Callables, ScopesMayEndInAnyOrder) {
  {
    std::optional<decltype(user.set(""))> scope;
    scope.emplace(user.set("first"));
    scope.emplace(user.set("second"));
    EXPECT_EQ(user_name(), "second");
  }
  EXPECT_EQ(user_name(), "nobody");
}

TEST_F(Callables, AFutureConvertsToTheStandardOne) {
  pool.pause();
  std::future<std::unique_ptr<int>> value = pool.submit([] { return std::make_unique<int>(7); });
  std::future<int> failed = failed_future("no");
  std::future<void> cancelled = cancelled_future();
  EXPECT_EQ(value.wait_for(0s), std::future_status::timeout);
  pool.resume();
  EXPECT_EQ(*value.get(), 7);
  EXPECT_TRUE(throws<std::runtime_error>([&] { static_cast<void>(failed.get()); }, "no"));
  EXPECT_THROW(cancelled.get(), Cancelled);
}

}  // namespace
}  // namespace crewpool::test
