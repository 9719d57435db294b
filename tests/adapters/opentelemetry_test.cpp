// Against the real SDK, with its in-memory exporter for spans and a reader of ours for metrics.
#include <crewpool/opentelemetry.hpp>
#ifdef WITH_SQLITE
#include <crewpool/durable/opentelemetry.hpp>
#include <crewpool/durable/sqlite.hpp>
#endif

#include <opentelemetry/exporters/memory/in_memory_span_exporter_factory.h>
#include <opentelemetry/sdk/metrics/meter_provider.h>
#include <opentelemetry/sdk/metrics/metric_reader.h>
#include <opentelemetry/sdk/trace/simple_processor_factory.h>
#include <opentelemetry/sdk/trace/tracer_provider.h>
#include <opentelemetry/trace/scope.h>

#include <format>
#include <map>
#include <optional>

#include "support/support.hpp"

namespace crewpool::test {
namespace {

namespace otel = opentelemetry;
using namespace std::chrono_literals;
using otel::context::RuntimeContext;

class Spans : public testing::Test {
 protected:
  using Parents = std::map<std::string, std::string>;

  Spans() { propagate_opentelemetry_context(); }

  // A span that is active until this object is destroyed, and ends once nothing refers to it.
  otel::trace::Scope activate(const std::string& name) { return {tracer->StartSpan(name)}; }
  auto marker(const std::string& name) {
    return [this, name] { tracer->StartSpan(name)->End(); };
  }

  // The exported spans' parents, by name: "" for none, and "?" for one that has not ended.
  Parents parents() {
    pool.close();
    other.close();
    const auto spans = exported->GetSpans();
    Parents all;
    for (const auto& span : spans) {
      std::string& parent = all[std::string(span->GetName())];
      if (span->GetParentSpanId().IsValid()) parent = "?";
      for (const auto& each : spans) {
        if (each->GetSpanId() == span->GetParentSpanId()) parent = std::string(each->GetName());
      }
    }
    return all;
  }

  Future<void> hop(Scheduler& scheduler) {
    const auto scope = activate("coroutine");
    co_await resume_on(other);
    marker("hopped")();
    co_await sleep_for(scheduler, 1s);
    marker("slept")();
  }

  std::shared_ptr<otel::exporter::memory::InMemorySpanData> exported;
  otel::sdk::trace::TracerProvider provider{otel::sdk::trace::SimpleSpanProcessorFactory::Create(
      otel::exporter::memory::InMemorySpanExporterFactory::Create(exported))};
  otel::nostd::shared_ptr<otel::trace::Tracer> tracer = provider.GetTracer("test");
  ManualClock clock;
  ThreadPool pool{1};
  ThreadPool other{1};
};

#ifdef WITH_SQLITE
TEST_F(Spans, FollowDurableJobsThroughTheStore) {
  const durable::Store store = durable::sqlite(":memory:");
  const durable::JobsOptions options{.propagator = durable::opentelemetry_propagator()};
  {
    durable::Jobs producer(store, pool, options);
    producer.enqueue({"a", "untraced"});
    producer.enqueue(
        {.name = "a", .payload = "garbled", .context = "traceparent: \xff\n\nbaggage"});
    const auto scope = activate("request");
    otel::context::Context context = RuntimeContext::GetCurrent();
    const auto token = RuntimeContext::Attach(
        otel::baggage::SetBaggage(context, otel::baggage::Baggage::FromHeader("user=7")));
    producer.enqueue({"a", "traced"});
  }
  {
    durable::Jobs replica(store, pool, options);
    replica.handle("a", [&](const durable::Job& job) -> Future<void> {
      co_await resume_on(other);
      marker(job.payload + otel::baggage::GetBaggage(RuntimeContext::GetCurrent())->ToHeader())();
    });
    replica.start();
    ASSERT_TRUE(replica.wait_idle(patience));
  }
  EXPECT_EQ(
      parents(),
      (Parents{{"request", ""}, {"traceduser=7", "request"}, {"untraced", ""}, {"garbled", ""}}));
}
#endif

TEST_F(Spans, FollowTasksAndChainsAndStayWithThem) {
  Future<void> chain;
  pool.pause();
  {
    const auto scope = activate("request");
    chain = pool.submit(marker("task")).then(other, marker("then"));
  }
  pool.execute(marker("unrelated"));
  pool.resume();
  chain.get();
  EXPECT_EQ(
      parents(),
      (Parents{{"request", ""}, {"task", "request"}, {"then", "request"}, {"unrelated", ""}}));
}

TEST_F(Spans, FollowTimersAndOutliveATimeout) {
  {
    Scheduler scheduler({.clock = &clock});
    Promise<void> never;
    const auto scope = activate("request");
    scheduler.schedule(1s, marker("once"));
    scheduler.schedule_at_fixed_rate(1s, 1s, marker("series"));
    auto late = never.get_future()
                    .with_timeout(scheduler, 2s)
                    .recover(pool, [&](const std::exception_ptr&) { marker("timed out")(); });
    clock.advance(3s);
    late.get();
  }
  EXPECT_EQ(
      parents(),
      (Parents{
          {"request", ""}, {"once", "request"}, {"series", "request"}, {"timed out", "request"}}));
}

TEST_F(Spans, LastAcrossACoroutinesSuspensionsAndLeaveItsCaller) {
  {
    Scheduler scheduler({.clock = &clock});
    Future<void> done = hop(scheduler);
    marker("caller")();
    other.wait_idle();
    other.submit(marker("bystander")).get();
    clock.advance(1s);
    done.get();
  }
  EXPECT_EQ(parents(), (Parents{{"coroutine", ""},
                                {"hopped", "coroutine"},
                                {"slept", "coroutine"},
                                {"caller", ""},
                                {"bystander", ""}}));
}

TEST_F(Spans, EndWhenShutdownCancelsTheirCoroutine) {
  {
    Scheduler scheduler({.clock = &clock});
    Future<void> done = hop(scheduler);
    other.wait_idle();
    scheduler.shutdown();
    EXPECT_THROW(done.get(), std::exception);
  }
  EXPECT_EQ(parents(), (Parents{{"coroutine", ""}, {"hopped", "coroutine"}}));
}

TEST_F(Spans, DetachAsInOpenTelemetrysOwnStorage) {
  const auto attach = [](std::int64_t depth) {
    return RuntimeContext::Attach(RuntimeContext::SetValue("depth", depth));
  };
  const auto depth = [] {
    const auto value = RuntimeContext::GetValue("depth");
    return otel::nostd::holds_alternative<std::int64_t>(value)
               ? otel::nostd::get<std::int64_t>(value)
               : 0;
  };
  const auto story = [&] {
    std::string text;
    auto first = attach(1);
    auto second = attach(2);
    auto third = attach(3);
    second.reset();
    text += std::format("{} {} ", depth(), RuntimeContext::Detach(*third));
    third.reset();
    text += std::format("{} {} ", depth(), RuntimeContext::Detach(*first));
    return text + std::to_string(depth());
  };
  const std::string ours = story();
  RuntimeContext::SetRuntimeContextStorage(
      otel::nostd::shared_ptr<otel::context::RuntimeContextStorage>(
          new otel::context::ThreadLocalContextStorage));
  EXPECT_EQ(ours, story());
  EXPECT_TRUE(ours.starts_with("1 false ") && ours.ends_with(" true 0")) << ours;
}

class Meters : public testing::Test {
 protected:
  using Points = std::map<std::string, double>;

  class Reader final : public otel::sdk::metrics::MetricReader {
    otel::sdk::metrics::AggregationTemporality GetAggregationTemporality(
        otel::sdk::metrics::InstrumentType) const noexcept override {
      return otel::sdk::metrics::AggregationTemporality::kCumulative;
    }
    bool OnForceFlush(std::chrono::microseconds) noexcept override { return true; }
    bool OnShutDown(std::chrono::microseconds) noexcept override { return true; }
  };

  Meters() { provider.AddMetricReader(reader); }

  static double value_of(const otel::sdk::metrics::PointType& point) {
    using namespace otel::sdk::metrics;
    const auto* sum = otel::nostd::get_if<SumPointData>(&point);
    return otel::nostd::get<double>(
        sum != nullptr ? sum->value_ : otel::nostd::get<LastValuePointData>(point).value_);
  }

  // By names such as "crewpool.pool.threads pool=web". A repeated point fails the test.
  Points collect() {
    Points points;
    reader->Collect([&](otel::sdk::metrics::ResourceMetrics& all) {
      for (const auto& scope : all.scope_metric_data_) {
        for (const auto& metric : scope.metric_data_) {
          for (const auto& point : metric.point_data_attr_) {
            std::string name = metric.instrument_descriptor.name_;
            for (const auto& [key, value] : point.attributes) {
              name += " " + key + "=" + otel::nostd::get<std::string>(value);
            }
            EXPECT_TRUE(points.emplace(name, value_of(point.point_data)).second) << name;
          }
        }
      }
      return true;
    });
    return points;
  }

  std::shared_ptr<Reader> reader = std::make_shared<Reader>();
  otel::sdk::metrics::MeterProvider provider;
  otel::nostd::shared_ptr<otel::metrics::Meter> meter = provider.GetMeter("test");
};

TEST_F(Meters, ShowEachPoolAndScheduler) {
  Log errors;
  ManualClock clock;
  ThreadPool web({.name = "web", .core_threads = 2, .on_error = errors.error_handler()});
  ThreadPool batch({.name = "batch", .core_threads = 3, .queue_capacity = unbounded});
  Scheduler scheduler({.clock = &clock, .name = "jobs", .metrics = true});
  const OpenTelemetryMetrics of_web(*meter, web);
  const OpenTelemetryMetrics of_batch(*meter, batch);
  const OpenTelemetryMetrics of_jobs(*meter, scheduler);
  const OpenTelemetryMetrics of_their_pool(*meter, Probe(scheduler));
  batch.pause();
  scheduler.schedule(1s, [] {});
  scheduler.schedule(1h, [] {});
  clock.jump(3s);

  for (const int round : {1, 2, 3}) {
    for (int i = 0; i < 4; ++i) web.execute([] {});
    web.execute(thrower("oops"));
    web.wait_idle();
    const Points points = collect();
    for (const auto& [name, value] : Points{{"pool.tasks_completed pool=web", 5 * round},
                                            {"pool.tasks_failed pool=web", round},
                                            {"pool.max_threads pool=web", 2},
                                            {"pool.max_threads pool=batch", 3},
                                            {"pool.paused pool=batch", 1},
                                            {"pool.running pool=batch", 1},
                                            {"pool.tasks_completed pool=batch", 0},
                                            {"pool.timer_lateness.sum pool=jobs", 2},
                                            {"pool.timer_lateness.count pool=jobs", 1},
                                            {"scheduler.runs scheduler=jobs", 1},
                                            {"scheduler.pending_jobs scheduler=jobs", 1}}) {
      ASSERT_TRUE(points.contains("crewpool." + name)) << name;
      EXPECT_EQ(points.at("crewpool." + name), value) << name;
    }
    EXPECT_FALSE(points.contains("crewpool.pool.queue_capacity pool=batch"));
    EXPECT_FALSE(points.contains("crewpool.pool.run_time.sum pool=web"));
  }
}

TEST_F(Meters, EitherAPoolOrItsMetricsMayEndDuringCollections) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer cannot see the spin locks of a packaged SDK";
#endif
  const ThreadPool lasting({.name = "lasting"});
  const OpenTelemetryMetrics of_lasting(*meter, lasting);
  std::atomic<int> collections{0};
  const std::jthread collector([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++collections) {
      EXPECT_TRUE(collect().contains("crewpool.pool.threads pool=lasting"));
    }
  });
  for (int round = 0; round < 20 || collections < 10; ++round) {
    std::optional<ThreadPool> pool(PoolOptions{.name = "brief", .metrics = true});
    const OpenTelemetryMetrics metrics(*meter, *pool);
    pool->submit([] {}).get();
    if (round % 2 == 0) pool.reset();
  }
}

}  // namespace
}  // namespace crewpool::test
