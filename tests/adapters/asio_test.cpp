#include <crewpool/asio.hpp>

#ifdef CREWPOOL_STANDALONE_ASIO
#include <asio/bind_executor.hpp>
#include <asio/co_spawn.hpp>
#include <asio/defer.hpp>
#include <asio/dispatch.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/strand.hpp>
#include <asio/use_awaitable.hpp>
#else
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/defer.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#endif

#include <optional>

#include "support/support.hpp"

namespace crewpool::test {
namespace {

namespace asio = detail::asio;
using namespace std::chrono_literals;

static_assert(asio::execution::is_executor<AsioExecutor>::value);
static_assert(std::is_convertible_v<AsioExecutor, asio::any_io_executor>);

Task wrapped(Task task) {
  return [task = std::move(task)]() mutable { task(); };
}

class Asio : public testing::Test {
 protected:
  // One thread and no queue, unless the test says otherwise.
  void start(PoolOptions options = {.core_threads = 1, .queue_capacity = 0}) {
    options.on_error = errors.error_handler();
    options.on_thread_start = [] { on_pool = true; };
    context.emplace(pool.emplace(std::move(options)));
  }
  AsioExecutor executor() { return context->get_executor(); }
  static std::string place() { return on_pool ? "pool" : "elsewhere"; }
  std::function<void()> place_adder() {
    return [this] { log.add(place()); };
  }
  std::string joined() {
    context->join();
    return log.text();
  }

  static inline thread_local bool on_pool = false;
  Log log;
  Log errors;
  Gate gate;
  std::optional<ThreadPool> pool;
  std::optional<AsioContext> context;
};

TEST_F(Asio, OutsidersHandlersAllRunOnThePool) {
  start();
  asio::post(*context, place_adder());
  asio::defer(executor(), place_adder());
  asio::dispatch(executor(), [this, move_only = std::make_unique<int>()] { log.add(place()); });
  EXPECT_EQ(joined(), "pool pool pool");
}

TEST_F(Asio, OnlyDispatchRunsAtOnceOnAWorker) {
  start();
  asio::post(executor(), [&] {
    asio::post(executor(), log.adder("post"));
    asio::defer(executor(), log.adder("defer"));
    asio::dispatch(executor(), log.adder("dispatch"));
    log.add("returned");
  });
  EXPECT_EQ(joined(), "dispatch returned post defer");
}

TEST_F(Asio, ExecutorsReportTheirProperties) {
  using Blocking = asio::execution::blocking_t;
  using Work = asio::execution::outstanding_work_t;
  start();
  AsioContext other(*pool);
  const AsioExecutor never = asio::require(executor(), Blocking::never, Work::tracked);
  EXPECT_TRUE(asio::query(never, Blocking()) == Blocking::never);
  EXPECT_TRUE(asio::query(never, Work()) == Work::tracked);
  EXPECT_EQ(&asio::query(never, asio::execution::context), &*context);
#ifdef CREWPOOL_ASIO_HAS_INLINE_EXCEPTION_HANDLING
  using Exceptions = asio::execution::inline_exception_handling_t;
  EXPECT_TRUE(asio::query(never, Exceptions()) == Exceptions::capture);
#endif
  EXPECT_TRUE(asio::require(never, Blocking::possibly, Work::untracked) == executor());
  EXPECT_TRUE(asio::require(never, Blocking::possibly) != executor());
  EXPECT_TRUE(asio::require(never, Work::untracked) != executor());
  EXPECT_TRUE(other.get_executor() != executor());
}

TEST_F(Asio, AHandlerMayBeCallableOnlyAsAnLvalueOrOnlyAsAnRvalue) {
  struct Lvalue {
    void operator()() & { log.add("lvalue"); }
    Log& log;
  };
  struct Rvalue {
    void operator()() && { log.add("rvalue"); }
    Log& log;
  };
  start();
  executor().execute(Lvalue{log});
  executor().execute(Rvalue{log});
  EXPECT_EQ(joined(), "lvalue rvalue");
}

TEST_F(Asio, AHandlerThatRunsAtOnceDoesNotThrowAtItsCaller) {
  start();
  asio::post(executor(), [&] {
    asio::dispatch(executor(), thrower("plain"));
    asio::dispatch(asio::make_strand(executor()), thrower("strand"));
    log.add("returned");
  });
  EXPECT_EQ(joined(), "returned");
  EXPECT_EQ(errors.text(), "plain strand");
}

TEST_F(Asio, AHandlerThatRunsAtOnceInheritsNoContext) {
  ContextLocal<std::string> id;
  const auto log_id = [&] { log.add(id.get() != nullptr ? *id.get() : "none"); };
  start();
  asio::post(executor(), [&] {
    const auto scope = id.set("caller");
    asio::dispatch(executor(), log_id);
    asio::dispatch(executor(), bind_context(log_id));
    log_id();
  });
  EXPECT_EQ(joined(), "none caller caller");
}

TEST_F(Asio, JoinWaitsForAHandlerThatAPlainTaskRunsAtOnce) {
  start();
  pool->execute([&] { asio::dispatch(executor(), gate.blocker()); });
  gate.await_arrivals();
  const Background joiner([&] { context->join(); });
  EXPECT_FALSE(joiner.returned());
  gate.open();
}

TEST_F(Asio, AStrandKeepsOrderOnManyThreads) {
  start({.core_threads = 4, .queue_capacity = 1, .when_full = WhenFull::reject});
  const auto strand = asio::make_strand(executor());
  int in_order = 0;
  for (int i = 0; i < 10'000; ++i) asio::post(strand, [&, i] { in_order += in_order == i; });
  context->join();
  EXPECT_EQ(in_order, 10'000);
}

TEST_F(Asio, NoPolicyForAFullPoolTouchesAHandler) {
  for (const WhenFull policy : {WhenFull::block, WhenFull::reject, WhenFull::caller_runs,
                                WhenFull::discard, WhenFull::discard_oldest}) {
    Gate busy;
    start({.core_threads = 1, .queue_capacity = 0, .when_full = policy});
    occupy(*pool, busy);
    asio::post(asio::make_strand(executor()), place_adder());
    EXPECT_EQ(pool->stats().overflowed, 1U);
    if (policy == WhenFull::discard_oldest) pool->execute([] {});
    busy.open();
    pool->close();
  }
  EXPECT_EQ(joined(), "pool pool pool pool pool");
}

TEST_F(Asio, AStrandGoesOnAfterAHandlerThrows) {
  start();
  const auto strand = asio::make_strand(executor());
  asio::post(strand, thrower("boom"));
  asio::post(strand, place_adder());
  EXPECT_EQ(joined(), "pool");
  EXPECT_EQ(errors.await(1), Strings{"boom"});
}

TEST_F(Asio, AStrandGoesOnAfterShutdown) {
  start();
  const auto strand = asio::make_strand(executor());
  asio::post(strand, gate.blocker());
  gate.await_arrivals();
  asio::post(strand, thrower("boom"));
  asio::post(strand, place_adder());
  pool->shutdown();
  gate.open();
  EXPECT_EQ(joined(), "elsewhere");
  EXPECT_EQ(errors.text(), "boom");
}

TEST_F(Asio, PostNeverRunsInPlaceEvenWithThePoolGone) {
  start();
  pool.reset();
  asio::post(executor(), [&] {
    gate.pass();
    log.add("ran");
  });
  log.add("returned");
  gate.open();
  EXPECT_EQ(joined(), "returned ran");
}

TEST_F(Asio, AStrandLeaksNoContextFromThePosterThatWokeIt) {
  ContextLocal<std::string> id;
  const auto log_id = [&] { log.add(id.get() != nullptr ? *id.get() : "none"); };
  start();
  pool->pause();
  const auto strand = asio::make_strand(executor());
  for (const char* name : {"first", "second"}) {
    const auto scope = id.set(name);
    asio::post(strand, log_id);
    asio::post(strand, bind_context(log_id));
  }
  pool->resume();
  EXPECT_EQ(joined(), "none first none second");
}

TEST_F(Asio, AFailingDecoratorOrHookLosesNoHandler) {
  start({.decorator = [](Task) -> Task { throw std::runtime_error("decorator"); }});
  asio::post(executor(), place_adder());
  start({.before_task = thrower("hook")});
  asio::post(executor(), place_adder());
  EXPECT_EQ(joined(), "elsewhere elsewhere");
  EXPECT_EQ(errors.text(), "decorator hook");
}

TEST_F(Asio, APoolThatIsShutDownOrGoneDecoratesNothing) {
  start({.decorator = [&](Task task) {
    log.add("decorated");
    return task;
  }});
  pool->shutdown();
  asio::post(executor(), place_adder());
  pool.reset();
  asio::post(executor(), place_adder());
  EXPECT_EQ(joined(), "elsewhere elsewhere");
}

TEST_F(Asio, APoolsDestructorWaitsForAPostThatIsInItsDecorator) {
  start({.decorator = [&](Task task) {
    gate.pass();
    return task;
  }});
  Background poster([&] { asio::post(executor(), log.adder("ran")); });
  gate.await_arrivals();
  pool->shutdown();
  EXPECT_NE(pool->state(), RunState::terminated);
  gate.open();
  pool.reset();
  poster.join();
  EXPECT_EQ(joined(), "ran");
}

TEST_F(Asio, ADecoratedHandlerIsNotDiscardedAsTheOldest) {
  start({.core_threads = 1,
         .queue_capacity = 1,
         .when_full = WhenFull::discard_oldest,
         .decorator = wrapped});
  occupy(*pool, gate);
  asio::post(executor(), place_adder());
  pool->execute([] {});
  gate.open();
  EXPECT_EQ(joined(), "pool");
}

TEST_F(Asio, ADecoratedHandlerBypassesACustomQueue) {
  PoolOptions options{.core_threads = 1, .decorator = wrapped};
  options.prestart = true;
  options.queue = std::make_shared<RefusingQueue>();
  start(std::move(options));
  asio::post(executor(), place_adder());
  EXPECT_EQ(joined(), "pool");
}

TEST_F(Asio, TimersCompleteOnThePoolAndJoinWaitsForThem) {
  start();
  asio::io_context io;
  asio::steady_timer of_io(io, 0s);
  asio::steady_timer of_pool(executor(), 0s);
  const auto on_expiry = [&](const auto& /*error*/) { log.add(place()); };
  of_pool.async_wait(on_expiry);
  of_io.async_wait(asio::bind_executor(executor(), on_expiry));
  log.await(1);
  Background joiner([&] { context->join(); });
  EXPECT_FALSE(joiner.returned());
  io.run();
  joiner.join();
  EXPECT_EQ(log.text(), "pool pool");
}

TEST_F(Asio, TheDestructorWaitsForHandlersAndTheirCaptures) {
  start();
  asio::post(executor(), [&, capture = on_destruction(log.adder("freed"))] { gate.pass(); });
  Background destroyer([&] { context.reset(); });
  EXPECT_FALSE(destroyer.returned());
  gate.open();
  destroyer.join();
  EXPECT_EQ(log.text(), "freed");
}

TEST_F(Asio, JoinWaitsUntilAnErrorHasBeenReported) {
  context.emplace(
      pool.emplace(PoolOptions{.on_error = [&](const std::exception_ptr&) { gate.pass(); }}));
  asio::post(executor(), thrower("boom"));
  gate.await_arrivals();
  const Background joiner([&] { context->join(); });
  EXPECT_FALSE(joiner.returned());
  gate.open();
}

struct Farewell : asio::execution_context::service {
  explicit Farewell(asio::execution_context& owner) : service(owner) {}
  void shutdown() override {}

  static inline asio::execution_context::id id;
  std::shared_ptr<void> last_words;
};

TEST_F(Asio, AServiceMayPostAsItIsDestroyed) {
  start();
  asio::use_service<Farewell>(*context).last_words =
      on_destruction([this, executor = executor()] { asio::post(executor, place_adder()); });
  context.reset();
  EXPECT_EQ(log.text(), "pool");
}

TEST_F(Asio, JoinInAHandlerThrows) {
  start();
  asio::post(executor(), [&] { context->join(); });
  EXPECT_TRUE(contains(errors.await(1).at(0), "would wait for itself"));
}

#if defined(BOOST_ASIO_HAS_CO_AWAIT) || defined(ASIO_HAS_CO_AWAIT)  // not with Clang and Boost 1.74

// Calls `step` before and after it waits for the timer.
asio::awaitable<int> around(asio::steady_timer& timer, std::function<void()> step) {
  step();
  co_await timer.async_wait(asio::use_awaitable);
  step();
  co_return 42;
}

class AsioCoroutine : public Asio {
 protected:
  // Returns once the coroutine is waiting for the timer.
  void spawn(const asio::any_io_executor& where) {
    asio::co_spawn(where, around(timer, place_adder()), [&](std::exception_ptr error, int result) {
      log.add(error ? message_of(error) : std::to_string(result));
    });
    pool->wait_idle();
  }

  asio::io_context io;
  asio::steady_timer timer{io, 0s};
};

TEST_F(AsioCoroutine, ResumesOnAFullPool) {
  start({.core_threads = 1, .queue_capacity = 0, .when_full = WhenFull::reject});
  spawn(asio::make_strand(executor()));
  occupy(*pool, gate);
  io.run();
  gate.open();
  EXPECT_EQ(joined(), "pool pool 42");
}

TEST_F(AsioCoroutine, FinishesAfterShutdown) {
  start();
  spawn(executor());
  pool->close();
  io.run();
  EXPECT_EQ(joined(), "pool elsewhere 42");
}

TEST_F(Asio, ACoroutineIsUnwoundWhenItsIoContextGoes) {
  start();
  {
    asio::io_context io;
    asio::steady_timer timer(io, 1h);
    asio::co_spawn(executor(), around(timer, [capture = on_destruction(log.adder("freed"))] {}),
                   [&](std::exception_ptr, int) { log.add("finished"); });
    pool->close();
  }
  EXPECT_EQ(joined(), "freed");
}

#endif

}  // namespace
}  // namespace crewpool::test
