#include <crewpool/httplib.hpp>

#include <optional>

#include "support/support.hpp"

namespace crewpool::test {
namespace {

// These call the queue as a server does, with stand-ins for its connections.
class Httplib : public testing::Test {
 protected:
  std::function<void()> connection() {
    return [this] { log.add(HttplibQueue::overloaded() ? "overloaded" : "served"); };
  }

  Log log;
  Log errors;
  Gate gate;
};

TEST_F(Httplib, AFullPoolHoldsUpTheServerWhateverItsPolicy) {
  for (const WhenFull policy : {WhenFull::block, WhenFull::reject, WhenFull::caller_runs,
                                WhenFull::discard, WhenFull::discard_oldest}) {
    Gate busy;
    ThreadPool pool({.core_threads = 1, .queue_capacity = 0, .when_full = policy});
    HttplibQueue queue(pool);
    occupy(pool, busy);
    Background server([&] { queue.enqueue(connection()); });
    EXPECT_FALSE(server.returned());
    busy.open();
    server.join();
  }
  EXPECT_EQ(log.text(), "served served served served served");
}

TEST_F(Httplib, AFullOverflowPoolHoldsUpTheServer) {
  Gate overflow_busy;
  ThreadPool pool({.core_threads = 1, .queue_capacity = 0});
  ThreadPool overflow({.core_threads = 1, .queue_capacity = 0, .when_full = WhenFull::discard});
  HttplibQueue queue(pool, overflow);
  occupy(pool, gate);
  occupy(overflow, overflow_busy);
  const Background server([&] { queue.enqueue(connection()); });
  EXPECT_FALSE(server.returned());
  overflow_busy.open();
  EXPECT_EQ(log.await(1), Strings{"overloaded"});
  gate.open();
}

TEST_F(Httplib, ShutdownWaitsForItsOwnConnectionsOnly) {
  Gate other_work;
  ThreadPool pool(2);
  HttplibQueue queue(pool);
  occupy(pool, other_work);
  queue.enqueue(gate.blocker());
  Background server([&] { queue.shutdown(); });
  EXPECT_FALSE(server.returned());
  gate.open();
  server.join();
  EXPECT_EQ(pool.state(), RunState::running);
  other_work.open();
}

TEST_F(Httplib, ShutdownWaitsUntilAnErrorHasBeenReported) {
  ThreadPool pool({.on_error = [&](const std::exception_ptr&) { gate.pass(); }});
  HttplibQueue queue(pool);
  queue.enqueue(thrower("boom"));
  gate.await_arrivals();
  const Background server([&] { queue.shutdown(); });
  EXPECT_FALSE(server.returned());
  gate.open();
}

TEST_F(Httplib, ConnectionsHandedBackOrRefusedAreStillServed) {
  ThreadPool pool({.core_threads = 1, .on_error = errors.error_handler()});
  HttplibQueue queue(pool);
  occupy(pool, gate);
  queue.enqueue(connection());
  EXPECT_EQ(pool.shutdown_now().size(), 1U);
  queue.enqueue(connection());
  queue.enqueue(thrower("boom"));
  EXPECT_EQ(log.text(), "overloaded overloaded");
  EXPECT_EQ(errors.text(), "boom");
  EXPECT_FALSE(HttplibQueue::overloaded());
  gate.open();
}

TEST_F(Httplib, AConnectionDiscardedAsTheOldestIsStillServed) {
  ThreadPool pool({.core_threads = 1, .queue_capacity = 1, .when_full = WhenFull::discard_oldest});
  HttplibQueue queue(pool);
  occupy(pool, gate);
  queue.enqueue(connection());
  pool.execute([] {});
  EXPECT_EQ(log.text(), "overloaded");
  gate.open();
}

TEST_F(Httplib, AFailingDecoratorOrHookLeaksNoConnection) {
  ThreadPool decorated({.decorator = [](Task) -> Task { throw std::runtime_error("decorator"); },
                        .on_error = errors.error_handler()});
  ThreadPool hooked({.on_error = errors.error_handler(), .before_task = thrower("hook")});
  HttplibQueue(decorated).enqueue(connection());
  HttplibQueue(hooked).enqueue(connection());
  EXPECT_EQ(log.text(), "overloaded overloaded");
  EXPECT_EQ(errors.text(), "decorator hook");
}

TEST_F(Httplib, ADroppedConnectionIsServedOnlyOnceItsSubmissionIsOver) {
  const auto offer_to = [&](PoolOptions options) {
    options.core_threads = 1;
    options.prestart = true;
    options.on_error = log.error_handler();
    ThreadPool pool(std::move(options));
    HttplibQueue(pool).enqueue(connection());
  };
  offer_to({.decorator = [](Task) -> Task { throw std::runtime_error("decorator"); }});
  offer_to({.queue = std::make_shared<RefusingQueue>()});
  offer_to({.decorator = [&](Task task) -> Task {
    task = Task();
    log.add("dropped");
    return [] {};
  }});
  EXPECT_EQ(log.text(), "decorator overloaded queue overloaded dropped overloaded");
}

// A real server on a free loopback port, whose one worker `/hold` keeps at the gate.
class HttplibServer : public Httplib {
 protected:
  void SetUp() override {
    server.new_task_queue = [this] { return new HttplibQueue(pool, overflow); };
    server.Get("/(hold)?", [this](const httplib::Request& request, httplib::Response& response) {
      if (request.path == "/hold") gate.pass();
      response.status = HttplibQueue::overloaded() ? 503 : 200;
    });
    port = server.bind_to_any_port("127.0.0.1");
    ASSERT_GT(port, 0);
    listener = std::jthread([this] { server.listen_after_bind(); });
    ASSERT_TRUE(eventually([this] { return server.is_running(); }));
  }
  void TearDown() override { server.stop(); }

  // The status, or 0 for no answer.
  int get(const char* path) const {
    httplib::Client client("127.0.0.1", port);
    client.set_read_timeout(patience);
    const httplib::Result result = client.Get(path);
    return result ? result->status : 0;
  }

  ThreadPool pool{{.core_threads = 1, .queue_capacity = 0}};
  ThreadPool overflow{1};
  httplib::Server server;
  int port = 0;
  std::jthread listener;
};

TEST_F(HttplibServer, AnswersOnThePoolAndShedsWhatDoesNotFit) {
  const std::jthread client([&] { EXPECT_EQ(get("/hold"), 200); });
  gate.await_arrivals();
  EXPECT_EQ(get("/"), 503);
  EXPECT_EQ(pool.stats().rejected, 1U);
  gate.open();
  pool.wait_idle();
  EXPECT_EQ(get("/"), 200);
}

TEST_F(HttplibServer, StillAnswersWithBothPoolsClosed) {
  pool.close();
  overflow.close();
  EXPECT_EQ(get("/"), 503);
}

}  // namespace
}  // namespace crewpool::test
