// Uses a little of each layer, and of each component that a WITH_ macro names. If every result is
// right, it prints crewpool's version.

#include <crewpool/crewpool.hpp>
#ifdef WITH_asio
#include <boost/asio/post.hpp>
#include <crewpool/asio.hpp>
namespace asio = boost::asio;
#endif
#ifdef WITH_standalone_asio
#include <asio/post.hpp>
#include <crewpool/asio.hpp>
#endif
#ifdef WITH_cron
#include <crewpool/cron.hpp>
#endif
#ifdef WITH_httplib
#include <crewpool/httplib.hpp>
#endif
#ifdef WITH_opentelemetry
#include <crewpool/opentelemetry.hpp>
#endif
#ifdef WITH_postgres
#include <crewpool/durable/postgres.hpp>
#endif
#ifdef WITH_sqlite
#include <crewpool/durable/sqlite.hpp>
#endif
#ifdef WITH_prometheus
#include <crewpool/prometheus.hpp>
#endif
#ifdef WITH_trace
#include <crewpool/trace.hpp>
#endif

#include <iostream>
#include <sstream>

using namespace std::chrono_literals;

namespace {

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

crewpool::Future<int> doubled(crewpool::Future<int> input) { co_return 2 * co_await input; }

bool refuses_work(crewpool::ThreadPool& pool) {
  try {
    pool.execute([] {});
  } catch (const crewpool::Rejected&) {
    return true;
  }
  return false;
}

// In a plug-in, this runs while dlopen() holds the loader's lock.
const bool worked_while_loading =
    crewpool::ThreadPool(1).submit([] { return crewpool::ready_future(true).get(); }).get();

}  // namespace

int main() {
  require(worked_while_loading, "a pool in a static's initialiser");
  crewpool::ThreadPool pool({.core_threads = 2, .metrics = true});
  crewpool::Scheduler scheduler(pool);
  auto seven = scheduler.schedule(1ms, [] { return 7; });
  require(doubled(std::move(seven).then(pool, [](int n) { return 3 * n; })).get() == 42, "chain");

#if defined(WITH_asio) || defined(WITH_standalone_asio)
  crewpool::AsioContext context(pool);
  bool posted = false;
  asio::post(context, [&] { posted = true; });
  context.join();
  require(posted, "asio");
#endif
#ifdef WITH_cron
  const std::chrono::sys_seconds epoch;
  require(crewpool::Cron("30 2 * * *").next(epoch) == epoch + 150min, "cron");
#endif
#ifdef WITH_httplib
  crewpool::HttplibQueue connections(pool);
  bool served = false;
  connections.enqueue([&] { served = true; });
  connections.shutdown();
  require(served && !httplib::Server().is_running(), "httplib");
#endif
#ifdef WITH_opentelemetry
  using opentelemetry::context::RuntimeContext;
  crewpool::propagate_opentelemetry_context();
  const auto token = RuntimeContext::Attach(RuntimeContext::SetValue("key", true));
  require(pool.submit([] { return RuntimeContext::GetCurrent().HasKey("key"); }).get(), "otel");
#endif
#ifdef WITH_prometheus
  crewpool::PrometheusCollector collector;
  collector.add(pool);
  require(!collector.Collect().empty(), "prometheus");
#endif
#ifdef WITH_postgres
  try {  // it links libpq's calls, and has no connection to make them on
    crewpool::durable::enqueue(static_cast<pg_conn*>(nullptr), {"job"});
    require(false, "postgres");
  } catch (const std::invalid_argument&) {
  }
#endif
#ifdef WITH_sqlite
  crewpool::durable::Jobs jobs(crewpool::durable::sqlite(":memory:"), pool);
  jobs.handle("job", [](const crewpool::durable::Job&) {});
  jobs.start();
  require(jobs.enqueue({"job"}).get().inserted && jobs.wait_idle(), "sqlite");
  require(jobs.stats().succeeded == 1, "a durable job");
#endif
#ifdef WITH_trace
  const crewpool::TraceRecorder recorder(pool);
  pool.execute([] {}, {.name = "traced"});
  pool.wait_idle();
  std::ostringstream trace;
  recorder.write(trace);
  require(trace.str().find("traced") != std::string::npos, "trace");
#endif

  pool.shutdown();
  require(refuses_work(pool), "an exception from the library");
  std::cout << crewpool::version_string << '\n' << std::flush;
  return 0;
}
