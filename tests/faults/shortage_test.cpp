// Running out of memory and of threads, at each request in turn.

#include <crewpool/observe/watchdog.hpp>

#include <array>
#include <optional>
#include <system_error>

#include "support/interposers.hpp"
#include "support/support.hpp"

namespace crewpool::test {
namespace {

using namespace std::chrono_literals;

// Calls `trial(granted, refused)` with each request refused in turn: alone, and with all after it.
void sweep(const std::function<void(std::int64_t, std::int64_t)>& trial) {
  for (const std::int64_t refused : {std::int64_t{1}, Shortage::lasting}) {
    std::int64_t granted = 0;
    do {
      SCOPED_TRACE(testing::Message() << granted << " granted, then " << refused << " refused");
      trial(granted++, refused);
    } while (Shortage::struck() && !testing::Test::HasFailure());
    if (testing::Test::HasFailure()) return;
    EXPECT_GT(granted, 1) << "nothing was requested";
  }
}

// False if `call` failed for want of a resource.
bool gets_by(const std::function<void()>& call) try {
  call();
  return true;
} catch (const std::bad_alloc&) {
  return false;
} catch (const Rejected&) {
  return false;
} catch (const std::system_error& error) {
  EXPECT_EQ(error.code(), std::errc::resource_unavailable_try_again);
  return false;
}

// Too large for a Task, and with a stop token, so that it needs all that a body can.
struct Body {
  std::shared_ptr<std::atomic<int>> runs;
  std::array<char, 64> ballast{};
  void operator()(const std::stop_token&) const { ++*runs; }
};

struct Hourly {
  static std::optional<WallTime> next(WallTime after) { return after + 1h; }
};

Future<void> call_after(Future<void>& input, Body body) {
  co_await input;
  body({});
}

Future<void> call_after_a_nap(Scheduler& scheduler, Body body) {
  co_await sleep_for(scheduler, 1h);
  body({});
}

// So that the next task needs a new block.
void fill_a_block(ThreadPool& paused) {
  paused.prestart();
  // The portable back end takes its blocks from the heap.
  const Shortage no_blocks(has_linux_back_end() ? Resource::pages : Resource::heap);
  for (int i = 0; i < 1000 && gets_by([&] { paused.execute([] {}); });) ++i;
}

enum class Kind { plain, without_threads, with_every_option };

PoolOptions options_for(Kind kind, Log& errors) {
  PoolOptions options{.core_threads = 1, .on_error = errors.error_handler()};
  if (kind != Kind::with_every_option) return options;
  options.decorator = [](Task task) -> Task { return [t = std::move(task)]() mutable { t(); }; };
  options.queue = std::make_shared<PriorityQueue>();
  options.metrics = true;
  return options;
}

// All that a call may need, held still.
struct Rig {
  explicit Rig(Kind kind) : pool(options_for(kind, errors)) {
    for (Promise<void>& promise : promises) inputs.push_back(promise.get_future());
    awaited = std::move(inputs.back());
    inputs.pop_back();
    pool.pause();
    if (kind != Kind::without_threads) fill_a_block(pool);
    if (kind == Kind::with_every_option) scope.emplace(local.set(1));
  }

  std::array<std::size_t, 5> state() const {
    // A strand may be left with a turn that finds nothing to do.
    return {pool.stats().queued - strands.busy_keys(), scheduler.stats().pending, strands.queued(),
            inputs[0].valid(), inputs[1].valid()};
  }

  void let_go() {
    for (Promise<void>& promise : promises) promise.set_value();
    pool.resume();
    clock.advance(1h);
    scheduler.shutdown();
    pool.wait_idle();
  }

  const Body body{std::make_shared<std::atomic<int>>()};
  Log errors;
  ContextLocal<int> local;
  std::optional<ContextLocal<int>::Scope> scope;
  ManualClock clock;
  ThreadPool pool;
  Scheduler scheduler{pool, {.clock = &clock}};
  KeyedExecutor<int> strands{pool};
  TaskGroup group{pool};
  std::array<Promise<void>, 3> promises;
  std::vector<Future<void>> inputs;
  Future<void> awaited;
  Future<void> result;  // of the call, if that can fail later
};

void must(bool admitted) {
  if (!admitted) throw std::bad_alloc();
}

struct Call {
  const char* name;
  void (*make)(Rig&);
  int runs = 1;
};

const std::vector<Call> calls{
    {"execute", [](Rig& r) { r.pool.execute(r.body, {.queue_deadline = 1h, .name = "x"}); }},
    {"submit", [](Rig& r) { r.pool.submit(r.body); }},
    {"try_execute", [](Rig& r) { must(r.pool.try_execute(r.body)); }},
    {"try_submit_for", [](Rig& r) { must(r.pool.try_submit_for(1h, r.body).has_value()); }},
    {"schedule", [](Rig& r) { r.scheduler.schedule(1h, r.body); }},
    {"schedule_at", [](Rig& r) { r.scheduler.schedule_at(WallTime(1h), r.body, {.name = "x"}); }},
    {"fixed_rate", [](Rig& r) { r.scheduler.schedule_at_fixed_rate(1h, 1h, r.body); }},
    {"fixed_delay", [](Rig& r) { r.scheduler.schedule_with_fixed_delay(1h, 1h, r.body); }},
    {"trigger", [](Rig& r) { r.scheduler.schedule(Hourly(), r.body); }},
    {"serial_execute", [](Rig& r) { r.strands.execute(0, r.body); }},
    {"serial_try_execute", [](Rig& r) { must(r.strands.try_execute(0, r.body)); }},
    {"serial_submit", [](Rig& r) { r.strands.submit(0, r.body); }},
    {"spawn", [](Rig& r) { r.group.spawn(r.body); }},
    {"then", [](Rig& r) { std::move(r.inputs[0]).then(r.pool, r.body); }},
    {"then_at_once", [](Rig& r) { r.result = ready_future().then(r.pool, r.body); }},
    {"co_await", [](Rig& r) { r.result = call_after(r.awaited, r.body); }},
    {"sleep_for", [](Rig& r) { r.result = call_after_a_nap(r.scheduler, r.body); }},
    {"recover", [](Rig& r) { std::move(r.inputs[0]).recover(r.pool, [](const auto&) {}); }, 0},
    {"with_timeout", [](Rig& r) { std::move(r.inputs[0]).with_timeout(r.scheduler, 2h); }, 0},
    {"when_all", [](Rig& r) { when_all(std::move(r.inputs)); }, 0},
    {"when_any", [](Rig& r) { when_any(std::move(r.inputs)); }, 0},
    {"share", [](Rig& r) { r.inputs[0].share(); }, 0}};

void try_call(const Call& call, Kind kind, std::int64_t granted, std::int64_t refused) {
  Rig rig(kind);
  const auto before = rig.state();
  bool accepted = false;
  {
    const Hoard spares;
    const Shortage shortage(Resource::all, granted, refused);
    accepted = gets_by([&] { call.make(rig); });
  }
  EXPECT_TRUE(accepted || rig.state() == before);
  rig.let_go();
  if (rig.result.valid()) accepted = gets_by([&] { rig.result.get(); });
  EXPECT_TRUE(accepted || Shortage::struck());
  EXPECT_EQ(*rig.body.runs, accepted ? call.runs : 0);
  EXPECT_EQ(rig.body.runs.use_count(), 1);
  EXPECT_EQ(rig.errors.text(), "");
}

class EachRequestOf : public testing::TestWithParam<Call> {};

TEST_P(EachRequestOf, MayFailAndTheCallThenChangesNothing) {
#if !defined(__clang__) && __GNUC__ < 16
  if (const std::string_view name = GetParam().name; name == "co_await" || name == "sleep_for") {
    GTEST_SKIP() << "this compiler leaks a coroutine's frame if its promise's constructor throws";
  }
#endif
  for (const Kind kind : {Kind::plain, Kind::without_threads, Kind::with_every_option}) {
    SCOPED_TRACE(static_cast<int>(kind));
    sweep([&](auto granted, auto refused) { try_call(GetParam(), kind, granted, refused); });
  }
}

INSTANTIATE_TEST_SUITE_P(, EachRequestOf, testing::ValuesIn(calls),
                         [](const auto& call) { return call.param.name; });

TEST(EachRequest, OfAConstructorMayFail) {
  sweep([](auto granted, auto refused) {
    const Shortage shortage(Resource::all, granted, refused);
    const bool built = gets_by([] {
      ThreadPool pool({.core_threads = 2, .prestart = true, .metrics = true});
      const Scheduler on_that_pool(pool);
      const Watchdog watchdog(pool);
      const KeyedExecutor<int> strands(pool);
      const DelayQueue<int> queue;
    });
    EXPECT_TRUE(built || Shortage::struck());
  });
}

TEST(EachRequest, OfATaskThatDisplacesAnotherMayFailAndBothAreAccountedFor) {
  sweep([](auto granted, auto refused) {
    const Body body{std::make_shared<std::atomic<int>>()};
    ThreadPool pool(
        {.core_threads = 1, .when_full = WhenFull::discard_oldest, .on_error = [](const auto&) {
         }});  // hears of a Rejected that there is no memory to keep
    pool.pause();
    Future<void> oldest = pool.submit([] {});
    fill_a_block(pool);
    const std::size_t queued = pool.stats().queued;
    pool.resize({.queue_capacity = 1});
    bool accepted = false;
    {
      const Hoard spares;
      const Shortage shortage(Resource::memory, granted, refused);
      accepted = gets_by([&] { pool.execute(body); });
    }
    pool.close();
    EXPECT_EQ(*body.runs, accepted ? 1 : 0);
    EXPECT_EQ(pool.stats().rejected, gets_by([&] { oldest.get(); }) ? 0U : 1U);
    EXPECT_EQ(pool.stats().completed + pool.stats().rejected, queued + (accepted ? 1 : 0));
  });
}

TEST(EachRequest, ForAThreadsSparesMayRunANewHandlerThatFreesAFuture) {
  static Future<void> cached;
  const std::new_handler previous = std::set_new_handler([] { cached = {}; });
  // A second set of shelves would take more, and leak.
  const auto requests_granted = [](std::int64_t before_the_refusal) {
    cached = Promise<void>().get_future();
    Future<void> dropped = Promise<void>().get_future();
    std::size_t granted = 0;
    std::jthread([&] {
      const std::size_t before = allocations();
      const Shortage shortage(Resource::heap, before_the_refusal, 1);
      dropped = {};
      granted = allocations() - before - (Shortage::struck() ? 1 : 0);
    }).join();
    return granted;
  };
  const std::size_t usual = requests_granted(Shortage::lasting);
  for (const int step : {0, 1}) EXPECT_EQ(requests_granted(step), usual) << step;
  std::set_new_handler(previous);
}

TEST(EachThreadStart, MayFailAndWhatWasAcceptedStillRuns) {
  sweep([](auto granted, auto refused) {
    const Body body{std::make_shared<std::atomic<int>>()};
    int accepted = 0;
    std::optional<ThreadPool> pool;
    std::optional<Scheduler> scheduler;
    std::vector<Future<void>> futures;
    {
      const Shortage shortage(Resource::threads, granted, refused);
      pool.emplace(PoolOptions{.core_threads = 3});
      for (int i = 0; i < 2; ++i)
        accepted += gets_by([&] { futures.push_back(pool->submit(body)); });
      gets_by([&] { const Watchdog watchdog(*pool); });
      if (!gets_by([&] { scheduler.emplace(); })) return;
      const WallTime now = scheduler->wall_now();
      accepted += gets_by([&] { futures.push_back(scheduler->schedule_at(now, body)); });
      ScheduledFuture<void> moved = scheduler->schedule(1h, body);
      if (!gets_by([&] { moved.reschedule_at(now); })) {
        EXPECT_TRUE(moved.run_now());
      }
      futures.push_back(std::move(moved));
      ASSERT_TRUE(eventually([&] { return Shortage::struck() || futures.back().done(); }));
    }
    for (Future<void>& future : futures) future.get();
    EXPECT_EQ(*body.runs, accepted + 1);
  });
}

TEST(NoThread, AndNoMemoryToSayWhyStillOnlyRefusesTheTask) {
  std::optional<Shortage> shortage;
  ThreadPool pool({.core_threads = 1, .thread_factory = [&](const auto&) -> std::thread {
                     const std::runtime_error error("too long for a string to hold in place");
                     shortage.emplace(Resource::memory);
                     throw error;  // NOLINT(misc-throw-by-value-catch-by-reference)
                   }});
  const bool admitted = pool.try_execute([] {});
  shortage.reset();
  EXPECT_FALSE(admitted);
}

TEST(NoThread, ASerialExecutorTurnsDownATaskWithoutMovingIt) {
  ThreadPool pool(1);
  SerialExecutor serial(pool);
  Task task = [] {};
  const Shortage shortage(Resource::threads);
  EXPECT_FALSE(serial.try_execute(std::move(task)));
  EXPECT_TRUE(task);  // NOLINT(bugprone-use-after-move)
  EXPECT_EQ(serial.queued(), 0U);
}

// Work that was accepted while there was memory.
class NoMemory : public testing::Test {
 protected:
  static void without_memory(const std::function<void()>& action) {
    const Hoard spares;
    const Shortage shortage(Resource::memory);
    action();
  }

  Log errors;
  ManualClock clock;
  ThreadPool pool{{.core_threads = 4, .prestart = true, .on_error = errors.error_handler()}};
  Scheduler scheduler{pool, {.clock = &clock}};
};

TEST_F(NoMemory, AChainOfAnyLengthIsCancelled) {
  Promise<void> start;
  Future<void> end = start.get_future();
  for (int i = 0; i < 100'000; ++i) end = std::move(end).then(pool, [] {});
  without_memory([&] { end.cancel(); });
  EXPECT_TRUE(start.stop_token().stop_requested());
}

TEST_F(NoMemory, ATreeOfAnyDepthIsCancelled) {
  Promise<void> deepest;
  std::vector<Promise<void>> siblings(100'000);
  Future<void> root = deepest.get_future();
  for (std::size_t i = 0; i < siblings.size(); ++i) {
    std::vector<Future<void>> children;
    children.push_back(siblings[i].get_future());
    children.insert(i % 2 == 0 ? children.begin() : children.end(), std::move(root));
    root = when_all(std::move(children));
  }
  without_memory([&] { root.cancel(); });
  EXPECT_TRUE(deepest.stop_token().stop_requested());
  EXPECT_TRUE(
      std::ranges::all_of(siblings, [](auto& p) { return p.stop_token().stop_requested(); }));
}

TEST_F(NoMemory, CancellingACoroutineDoesNotWaitForTheBodyThatItAwaits) {
  Gate body;
  Future<void> awaited = pool.submit([&] { body.pass(); });
  body.await_arrivals(1);
  Future<void> coroutine = [](Future<void> work) -> Future<void> {
    co_await work;
  }(std::move(awaited));
  without_memory([&] { EXPECT_TRUE(coroutine.cancel()); });
  body.open();
  coroutine.cancel_and_wait();
}

TEST_F(NoMemory, CancelAndWaitReachesEveryInputAndOutlastsTheirBodies) {
  Gate started;
  std::atomic<int> running = 3;
  std::vector<Future<void>> inputs(3);
  for (Future<void>& input : inputs) {
    input = pool.submit([&](const std::stop_token& token) {
      started.pass();
      await_stop(token);
      let_pass(1ms);
      --running;
    });
  }
  started.open();
  started.await_arrivals(3);
  Future<void> all = when_all(std::move(inputs));
  without_memory([&] { all.cancel_and_wait(); });
  EXPECT_EQ(running, 0);
}

TEST_F(NoMemory, ATimeoutStillEndsTheWait) {
  Promise<void> late;
  std::optional<Scheduler> ending(std::in_place, pool, SchedulerOptions{.clock = &clock});
  Future<void> limited = late.get_future().with_timeout(*ending, 1s);
  without_memory([&] { ending.reset(); });
  ASSERT_TRUE(limited.done());
  EXPECT_TRUE(late.stop_token().stop_requested());
  EXPECT_TRUE(throws<std::bad_alloc>([&] { limited.get(); }));
}

TEST_F(NoMemory, ACoroutineThatCannotGoOnIsToldWhy) {
  Promise<void> awaited;
  Future<void> coroutine;
  Future<void> input = awaited.get_future();
  pool.submit([&] { coroutine = call_after(input, {}); }).get();
  pool.pause();
  fill_a_block(pool);
  without_memory([&] { awaited.set_value(); });
  EXPECT_TRUE(throws<std::bad_alloc>([&] { coroutine.get(); }));
}

TEST_F(NoMemory, ACoroutineThatCannotSuspendOutlastsTheBodyThatItAwaits) {
  std::optional<Hoard> spares;
  std::optional<Shortage> shortage;
  Gate started;
  std::atomic<bool> returned = false;
  const auto borrows_the_frame = [&]() -> Future<bool> {
    Future<void> body = pool.submit([&](const std::stop_token& token) {
      started.pass();
      await_stop(token);
      returned = true;
    });
    started.open();
    started.await_arrivals();
    spares.emplace();
    shortage.emplace(Resource::memory);
    try {
      co_await body;
    } catch (const std::bad_alloc&) {
    }
    shortage.reset();
    co_return returned.load();
  };
  EXPECT_TRUE(borrows_the_frame().get());
}

TEST_F(NoMemory, ManyKeysFinishAndAreForgotten) {
  KeyedExecutor<int> strands(pool);
  std::atomic<int> runs = 0;
  pool.pause();
  for (int key = 0; key < 3000; ++key) strands.execute(key, [&] { ++runs; });
  without_memory([&] { pool.close(); });
  EXPECT_EQ(runs, 3000);
  EXPECT_EQ(strands.busy_keys(), 0U);
}

}  // namespace
}  // namespace crewpool::test
