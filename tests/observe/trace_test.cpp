#include <crewpool/trace.hpp>

#include <nlohmann/json.hpp>

#include <atomic>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "support/support.hpp"

#ifdef __linux__
#include "support/process.hpp"
#endif

namespace crewpool::test {
namespace {

using namespace std::chrono_literals;
using Json = nlohmann::json;

// The parser refuses anything that is not JSON in valid UTF-8.
std::vector<Json> events_of(const TraceRecorder& recorder, const std::string& phase) {
  std::stringstream text;
  recorder.write(text);
  const Json trace = Json::parse(text);
  std::vector<Json> events;
  for (const Json& event : trace.at("traceEvents")) {
    if (event.at("ph") == phase) events.push_back(event);
  }
  return events;
}

Strings task_names(const TraceRecorder& recorder) {
  Strings names;
  for (const Json& task : events_of(recorder, "X")) names.push_back(task.at("name"));
  return names;
}

double start_of(const Json& task) { return task.at("ts"); }
double end_of(const Json& task) { return start_of(task) + task.at("dur").get<double>(); }

TEST(Trace, HasATrackForEachWorkerWithTasksThatDoNotOverlap) {
  Gate gate;
  ThreadPool pool({.name = "io", .core_threads = 2, .metrics = true});
  const TraceRecorder recorder(pool);
  occupy(pool, gate, 2);
  for (int i = 0; i < 500; ++i) pool.execute([] {});
  gate.open();
  pool.wait_idle();

  const std::vector<Json> tasks = events_of(recorder, "X");
  EXPECT_EQ(tasks.size(), 502U);
  std::map<int, double> busy_until;
  for (const Json& task : tasks) {
    EXPECT_GT(start_of(task), busy_until[task.at("tid")]);
    busy_until[task.at("tid")] = end_of(task);
  }
  std::map<int, std::string> tracks;
  for (const Json& event : events_of(recorder, "M")) {
    if (event.at("name") == "thread_name") tracks[event.at("tid")] = event.at("args").at("name");
  }
  EXPECT_EQ(tracks, (std::map<int, std::string>{{1, "io-1"}, {2, "io-2"}}));
}

TEST(Trace, NestsAJobInTheTaskThatWaitsForItAndMarksAFailure) {
  ThreadPool pool({.core_threads = 1, .metrics = true});
  const TraceRecorder recorder(pool);
  pool.execute(
      [&] {
        EXPECT_THROW(pool.submit(thrower("oops"), {.name = "inner"}).get(), std::runtime_error);
      },
      {.name = "outer"});
  pool.wait_idle();
  ASSERT_EQ(task_names(recorder), (Strings{"inner", "outer"}));
  const std::vector<Json> tasks = events_of(recorder, "X");
  EXPECT_GT(start_of(tasks[0]), start_of(tasks[1]));
  EXPECT_LT(end_of(tasks[0]), end_of(tasks[1]));
  EXPECT_TRUE(tasks[0].at("args").contains("failed"));
  EXPECT_FALSE(tasks[1].at("args").contains("failed"));
  EXPECT_TRUE(tasks[1].at("args").contains("queue_wait_us"));
}

TEST(Trace, FollowsTheQueueAndTheThreads) {
  Gate gate;
  ManualClock clock;
  ThreadPool pool({.core_threads = 2, .metrics = true});
  const TraceRecorder recorder(pool, {.clock = &clock});
  occupy(pool, gate, 2);
  for (int i = 0; i < 3; ++i) pool.execute([] {});
  clock.advance(10ms);
  gate.open();
  pool.wait_idle();

  std::string levels;
  for (const Json& event : events_of(recorder, "C")) levels += event.at("args").dump();
  EXPECT_EQ(levels, R"({"depth":0}{"active":0,"count":0})"
                    R"({"depth":3}{"active":2,"count":2})"
                    R"({"depth":0}{"active":0,"count":2})");
}

TEST(Trace, KeepsTheNewestEvents) {
  ThreadPool pool({.core_threads = 1, .metrics = true});
  const TraceRecorder recorder(pool, {.capacity = 3, .sample_every = Duration::never()});
  for (int i = 0; i < 100; ++i) pool.execute([] {}, {.name = std::to_string(i)});
  pool.wait_idle();
  EXPECT_EQ(task_names(recorder), (Strings{"97", "98", "99"}));
  EXPECT_EQ(recorder.dropped(), 98U);  // with the first sample
}

TEST(Trace, ShowsWhatWasStillRunningWhenItStopped) {
  Gate gate;
  ThreadPool pool({.core_threads = 1, .metrics = true});
  pool.execute(gate.blocker(), {.name = "stuck"});
  gate.await_arrivals();
  TraceRecorder recorder(pool);
  EXPECT_EQ(task_names(recorder), Strings{"stuck"});
  recorder.stop();
  gate.open();
  pool.submit([] {}).get();
  recorder.stop();
  const std::vector<Json> tasks = events_of(recorder, "X");
  ASSERT_EQ(tasks.size(), 1U);
  EXPECT_EQ(start_of(tasks[0]), 0);
  EXPECT_TRUE(tasks[0].at("args").contains("unfinished"));
}

TEST(Trace, KeepsNamesAsTextAndOutlivesItsPool) {
  auto pool = std::make_unique<ThreadPool>(PoolOptions{.name = "\"p\"\xc3", .metrics = true});
  const TraceRecorder recorder(*pool);
  const TraceRecorder another(*pool);
  pool->execute([] {}, {.name = "\"é\"\\\n\xff"});
  pool.reset();
  EXPECT_EQ(task_names(recorder), Strings{"\"é\"\\\n\\xff"});
  EXPECT_EQ(events_of(another, "M").at(0).at("args").at("name"), "\"p\"\\xc3");
}

// For ThreadSanitizer: the recorder must order its own end after the spans that it was given.
TEST(Trace, MayEndAfterAnotherThreadHasDestroyedItsPool) {
  auto pool = std::make_unique<ThreadPool>(PoolOptions{.metrics = true});
  ManualClock never_samples;
  auto recorder = std::make_unique<TraceRecorder>(*pool, TraceOptions{.clock = &never_samples});
  const TraceRecorder another(*pool, {.clock = &never_samples});
  std::atomic<bool> gone{false};  // relaxed, so as to order nothing
  const std::jthread owner([&] {
    pool->execute([] {}, {.name = "last"});
    pool.reset();
    gone.store(true, std::memory_order_relaxed);
  });
  while (!gone.load(std::memory_order_relaxed)) std::this_thread::yield();
  recorder.reset();
  EXPECT_EQ(task_names(another), Strings{"last"});
}

TEST(Trace, SpellsOutTheControlCharactersThatAReaderMayRefuse) {
  ThreadPool pool({.name = "p\x7f", .metrics = true});
  const TraceRecorder recorder(pool);
  pool.execute([] {}, {.name = "\x1b\x7f\t"});
  pool.wait_idle();
  EXPECT_EQ(task_names(recorder), Strings{"\\x1b\\x7f\t"});
  EXPECT_EQ(events_of(recorder, "M").at(0).at("args").at("name"), "p\\x7f");
}

TEST(Trace, RecordersComeAndGoUnderLoad) {
  ThreadPool pool({.core_threads = 2, .queue_capacity = 64, .metrics = true});
  const std::jthread producer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) pool.execute([] {}, {.name = "load"});
  });
  for (int round = 0; round < 10; ++round) {
    const TraceRecorder recorder(pool, {.capacity = 16});
    ASSERT_TRUE(eventually([&] { return recorder.dropped() > 0; }));
    for (const std::string& name : task_names(recorder)) EXPECT_EQ(name, "load");
  }
}

#ifdef __linux__

TEST(Trace, HasItsWorkerBeforeTheFirstSample) {
  if (!has_linux_back_end()) GTEST_SKIP() << "threads may have no names";
  ManualClock clock;
  const ThreadPool pool({.metrics = true});
  const TraceRecorder recorder(pool, {.clock = &clock});
  EXPECT_TRUE(gets_thread("trace-1"));
}

TEST(Trace, AnInheritedRecorderAnswersAtOnce) {
  ManualClock clock;
  ThreadPool pool({.core_threads = 1, .metrics = true});
  auto recorder =
      std::make_unique<TraceRecorder>(pool, TraceOptions{.capacity = 1, .clock = &clock});
  pool.execute([] {});
  pool.close();
  clock.advance(1ms);
  ASSERT_GT(recorder->dropped(), 0U);
  EXPECT_TRUE(holds_after_fork([&] {
    recorder->stop();
    const bool is_inert = recorder->dropped() == 0 &&
                          throws<std::logic_error>([&] { task_names(*recorder); }, "fork");
    recorder.reset();
    return is_inert;
  }));
}

#endif

TEST(Trace, RefusesBadOptions) {
  const auto refuses = [](bool metrics, TraceOptions options, std::string_view part) {
    ThreadPool pool({.metrics = metrics});
    return throws<std::invalid_argument>([&] { const TraceRecorder trace(pool, options); }, part);
  };
  EXPECT_TRUE(refuses(false, {}, "PoolOptions::metrics"));
  EXPECT_TRUE(refuses(true, {.capacity = 0}, "capacity"));
  EXPECT_TRUE(refuses(true, {.sample_every = 0s}, "sample_every"));
}

TEST(Trace, ANameTravelsWithTheContextButNotToTheTasksChildren) {
  ContextLocal<int> request;
  ThreadPool pool({.core_threads = 1, .metrics = true});
  const TraceRecorder recorder(pool);
  const auto scope = request.set(7);
  pool.execute([&] { pool.execute([&] { EXPECT_EQ(*request.get(), 7); }); }, {.name = "parent"});
  pool.wait_idle();
  const Strings names = task_names(recorder);
  EXPECT_EQ(names.size(), 2U);
  EXPECT_EQ(std::ranges::count(names, "parent"), 1);
}

}  // namespace
}  // namespace crewpool::test
