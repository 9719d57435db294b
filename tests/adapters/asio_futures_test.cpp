// Futures and Asio, each waiting for the other.
#include <crewpool/asio.hpp>

#ifdef CREWPOOL_STANDALONE_ASIO
#include <asio/bind_executor.hpp>
#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/local/connect_pair.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/read.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>
#else
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#endif

#include <optional>

#include "support/support.hpp"

namespace crewpool::test {
namespace {

namespace asio = detail::asio;
using namespace std::chrono_literals;
using SystemError = detail::asio_errors::system_error;
using Socket = asio::local::stream_protocol::socket;

static_assert(Executor<OnAsio>);

class AsioFutures : public testing::Test {
 protected:
  // Runs every handler that is ready, or becomes so meanwhile.
  void poll() {
    io->restart();
    io->poll();
  }
  // Returns what was reported meanwhile.
  std::string destroy_context() {
    pool.submit([this] { io.reset(); }).get();
    return errors.text();
  }
  std::string request() const { return id.get() != nullptr ? *id.get() : "none"; }

  // A coroutine that owns its I/O object, and waits on it for good.
  Future<void> wait_on_own_timer(auto& executor) {
    co_await resume_on(executor);
    const auto last = on_destruction(log.adder("unwound"));
    asio::steady_timer timer(*io, 1h);
    co_await timer.async_wait(as_future);
  }

  // Runs until it is asked to stop, and then until the gate opens.
  Future<int> stubborn() {
    Future<int> future = pool.submit([this](const std::stop_token& stop) {
      log.add("started");
      await_stop(stop);
      gate.pass();
      log.add("returned");
      return 1;
    });
    log.await(1);
    return future;
  }

  Log log;
  Log errors;
  Gate gate;
  ContextLocal<std::string> id;
  ManualClock clock;
  ThreadPool pool{{.core_threads = 2, .on_error = errors.error_handler()}};
  Scheduler scheduler{{.clock = &clock}};
  std::optional<asio::io_context> io{std::in_place};
};

// ---- OnAsio ----

TEST_F(AsioFutures, AStepKeepsTheContextRunningAndHasItsOwnValues) {
  Future<std::string> result;
  {
    OnAsio strand(asio::make_strand(*io));
    const auto scope = id.set("r1");
    result = pool.submit(gate.blocker()).then(strand, [this] { return request(); });
    strand.execute([this] { log.add(request()); });
  }
  poll();
  EXPECT_FALSE(io->stopped());
  gate.open();
  io->run();
  EXPECT_EQ(result.get() + " " + log.text(), "r1 r1");
}

TEST_F(AsioFutures, ACoroutineStaysOnTheContext) {
  const OnAsio loop(*io);
  const auto body = [&]() -> Future<bool> {
    co_await resume_on(loop);
    co_await pool.submit([] {});
    co_await sleep_for(scheduler, 0s);
    co_return io->get_executor().running_in_this_thread();
  };
  Future<bool> stayed = body();
  io->run();
  EXPECT_TRUE(stayed.get());
}

TEST_F(AsioFutures, ACancelledStepLetsTheContextGo) {
  OnAsio loop(*io);
  Promise<void> never;
  Future<void> step = never.get_future().then(loop, log.adder("ran"));
  step.cancel();
  EXPECT_EQ(io->run(), 0);
  EXPECT_EQ(log.text(), "");
}

TEST_F(AsioFutures, AStoppedContextKeepsItsStepsAndADestroyedOneFailsThem) {
  OnAsio loop(asio::make_strand(*io));
  io->stop();
  const Future<void> kept = ready_future().then(loop, log.adder("kept"));
  poll();
  Promise<void> later;
  Future<void> queued = ready_future().then(loop, log.adder("queued"));
  Future<void> waiting = later.get_future().then(loop, log.adder("waiting"));
  loop.execute(log.adder("plain"));

  EXPECT_TRUE(contains(destroy_context(), "destroyed with 1 unfinished"));
  later.set_value();
  EXPECT_TRUE(throws<Rejected>([&] { queued.get(); }, "Asio context was destroyed"));
  EXPECT_TRUE(throws<Rejected>([&] { waiting.get(); }, "Asio context was destroyed"));
  EXPECT_THROW(loop.execute([] {}), Rejected);
  EXPECT_EQ(log.text(), "kept");
}

TEST_F(AsioFutures, BadArgumentsAreRefused) {
  EXPECT_THROW(OnAsio{asio::any_io_executor()}, std::invalid_argument);
  EXPECT_THROW(OnAsio(*io).execute({}), std::invalid_argument);
  EXPECT_THROW(async_wait(*io, Future<int>(), [](Future<int>) {}), std::future_error);
}

TEST_F(AsioFutures, FuturesMaySettleWhileTheContextIsDestroyed) {
  testing::internal::CaptureStderr();  // it reports the waits that it cuts short
  for (int round = 0; round < 200; ++round) {
    Meeting meeting(2);
    Promise<void> first;
    Promise<void> second;
    OnAsio loop(asio::make_strand(io.emplace()));
    Future<void> step = first.get_future().then(loop, [] {});
    async_wait(asio::make_strand(*io), second.get_future(), [](Future<void>) { FAIL(); });
    Future<void> setter = pool.submit([&] {
      meeting.attend();
      first.set_value();
      second.set_value();
    });
    meeting.attend();
    io.reset();
    setter.get();
    EXPECT_THROW(step.get(), Rejected);
  }
  testing::internal::GetCapturedStderr();
}

// ---- as_future ----

TEST_F(AsioFutures, AnOperationGivesItsValueOrItsError) {
  Socket near(*io);
  Socket far(*io);
  asio::local::connect_pair(near, far);
  std::string text(2, ' ');
  Future<void> posted = asio::post(*io, as_future);
  Future<std::size_t> read = asio::async_read(near, asio::buffer(text), as_future);
  asio::write(far, asio::buffer("hi", 2));
  poll();
  posted.get();
  EXPECT_EQ(read.get(), 2);
  EXPECT_EQ(text, "hi");

  far.close();
  read = asio::async_read(near, asio::buffer(text), as_future.on(*io));
  poll();
  EXPECT_TRUE(throws<SystemError>([&] { read.get(); }, "End of file"));
}

TEST_F(AsioFutures, AnOperationOfYoursMayGiveSeveralValuesOrFailToStart) {
  const auto start = [](auto initiation) {
    using Signature = void(std::exception_ptr, int, std::unique_ptr<int>);
    return asio::async_initiate<const AsFuture&, Signature>(initiation, as_future);
  };
  const auto [one, two] =
      start([](auto handler) { handler(nullptr, 1, std::make_unique<int>(2)); }).get();
  EXPECT_EQ(one + *two, 3);
  pool.submit([&] {
        EXPECT_THROW(start([](auto) { throw std::range_error("no"); }), std::range_error);
        start([](auto) {});
      })
      .get();
  EXPECT_EQ(errors.entries().size(), 1);
  EXPECT_TRUE(contains(errors.text(), "before an operation ended"));
}

TEST_F(AsioFutures, ACancelledCoroutineUnwindsOnlyOnceItsOperationHasEnded) {
  asio::steady_timer timer(*io, 1h);
  const auto body = [&]() -> Future<void> {
    const auto last = on_destruction(log.adder("unwound"));
    co_await timer.async_wait(as_future);
  };
  Future<void> coroutine = body();
  coroutine.cancel();
  EXPECT_EQ(log.text(), "");
#ifndef CREWPOOL_ASIO_HAS_CANCELLATION
  timer.cancel();
#endif
  poll();
  EXPECT_EQ(log.text(), "unwound");
}

TEST_F(AsioFutures, DestroyingTheContextFirstUnwindsTheCoroutinesThatUseIt) {
  // Asio ends its services in reverse order of first use, so try both.
  for (const bool timers_first : {true, false}) {
    io.emplace();
    if (timers_first) asio::steady_timer{*io};
    OnAsio loop(*io);
    const std::size_t before = log.entries().size();
    Future<void> on_loop = wait_on_own_timer(loop);
    Future<void> on_pool = wait_on_own_timer(pool);
    poll();
    pool.wait_idle();
    io.reset();
    EXPECT_EQ(log.entries().size(), before + 2);
    EXPECT_TRUE(throws<Rejected>([&] { on_loop.get(); }, "Asio context was destroyed"));
    EXPECT_TRUE(throws<Rejected>([&] { on_pool.get(); }, "Asio context was destroyed"));
  }
}

#ifdef CREWPOOL_ASIO_HAS_CANCELLATION
TEST_F(AsioFutures, ATimeoutCancelsTheOperationBeforeItsReaderGoesOn) {
  asio::steady_timer timer(*io, 1h);
  const auto body = [&]() -> Future<void> {
    co_await timer.async_wait(as_future).with_timeout(scheduler, 1s);
  };
  Future<void> awaiting = body();
  Future<void> direct = timer.async_wait(as_future).with_timeout(scheduler, 1s);
  clock.advance(1s);
  EXPECT_TRUE(direct.done());
  EXPECT_FALSE(awaiting.done());
  Background reader([&] { EXPECT_THROW(direct.get(), TimedOut); });
  EXPECT_FALSE(reader.returned());
  io->run();
  EXPECT_THROW(awaiting.get(), TimedOut);
}

TEST_F(AsioFutures, CancellationMayRaceWithAComposedOperationOnSeveralThreads) {
  const asio::any_io_executor work = detail::as_work(io->get_executor());
  const std::jthread first([this] { io->run(); });
  const std::jthread second([this] { io->run(); });
  for (int round = 0; round < 200; ++round) {
    Socket near(*io);
    Socket far(*io);
    asio::local::connect_pair(near, far);
    std::string text(100, ' ');
    Future<std::size_t> read = asio::async_read(near, asio::buffer(text), as_future);
    for (int i = 0; i < round % 8; ++i) asio::write(far, asio::buffer("x", 1));
    EXPECT_TRUE(read.cancel_and_wait());
  }
  io->stop();
}
#endif

// ---- async_wait and as_awaitable ----

TEST_F(AsioFutures, AHandlerGetsItsFutureOnItsOwnExecutor) {
  asio::io_context other;
  int value = 0;
  {
    const auto scope = id.set("r1");
    async_wait(*io, pool.submit([&]() -> int& { return value; }),
               asio::bind_executor(other, [&](Future<int&> settled) {
                 settled.get() = 7;
                 log.add(request());
               }));
  }
  io->run();
  EXPECT_EQ(value, 0);
  other.run();
  EXPECT_EQ(value, 7);
  EXPECT_EQ(log.text(), "r1");
}

TEST_F(AsioFutures, DestroyingTheContextCancelsWhatItWaitsForAndSaysSo) {
  async_wait(*io, stubborn(), [last = on_destruction(log.adder("dropped"))](Future<int>) {});
  const std::jthread opener([this] {
    gate.await_arrivals();
    gate.open();
  });
  EXPECT_TRUE(contains(destroy_context(), "destroyed with 1 unfinished"));
  EXPECT_EQ(log.text(), "started returned dropped");
}

TEST_F(AsioFutures, AnErrorThatItsHandlerNeverGetsIsReported) {
  async_wait(*io, pool.submit(thrower("unseen")), [](Future<void>) {});
  pool.wait_idle();
  EXPECT_EQ(destroy_context(), "unseen");
}

#ifdef CREWPOOL_ASIO_HAS_COROUTINES
TEST_F(AsioFutures, AnAsioCoroutineAwaitsValuesAndErrorsWithItsContext) {
  Semaphore semaphore(1);
  const auto body = [&]() -> asio::awaitable<std::string> {
    const Semaphore::Permit permit = co_await as_awaitable(semaphore.acquire());
    co_await asio::post(*io, asio::use_awaitable);
    std::string seen = co_await as_awaitable(pool.submit([this] { return request(); }));
    const auto inner = id.set("r2");
    try {
      co_await as_awaitable(pool.submit(thrower("oops")));
    } catch (const std::runtime_error& error) {
      seen += std::string(" ") + error.what();
    }
    co_return seen + " " + request();
  };
  Future<std::string> result;
  {
    const auto scope = id.set("r1");
    result = asio::co_spawn(with_context(*io), body, as_future);
  }
  io->run();
  EXPECT_EQ(result.get(), "r1 oops r2");
  EXPECT_EQ(request(), "none");
}

#ifdef CREWPOOL_ASIO_HAS_CANCELLATION
TEST_F(AsioFutures, ATimeoutCrossesAnAsioCoroutineToItsTask) {
  const auto body = [&]() -> asio::awaitable<void> {
    try {
      co_await as_awaitable(stubborn());
    } catch (const SystemError& error) {
      log.add(error.code() == asio::error::operation_aborted ? "aborted" : error.what());
    }
  };
  Future<void> spawned = asio::co_spawn(*io, body, as_future).with_timeout(scheduler, 1s);
  poll();
  clock.advance(1s);
  const std::jthread runner([this] { io->run(); });
  gate.await_arrivals();
  gate.open();
  EXPECT_THROW(spawned.get(), TimedOut);
  EXPECT_EQ(log.text(), "started returned aborted");
}

TEST_F(AsioFutures, ACoroutineThatIsCancelledAlreadyCancelsWhatItAwaitsNext) {
  Future<void> spawned;
  const auto body = [&]() -> asio::awaitable<void> {
    const auto last = on_destruction(log.adder("unwound"));
    spawned.cancel();
    co_await as_awaitable(stubborn());
  };
  spawned = asio::co_spawn(*io, body, as_future);
  gate.open();
  io->run();
  EXPECT_EQ(log.text(), "started returned unwound");
}
#endif
#endif

}  // namespace
}  // namespace crewpool::test
