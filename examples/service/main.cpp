// An HTTP service on crewpool: its pools, its jobs, and its life from start to drain.

#include <crewpool/crewpool.hpp>
#include <crewpool/durable/prometheus.hpp>
#include <crewpool/durable/sqlite.hpp>
#include <crewpool/prometheus.hpp>

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <future>
#include <iostream>

#include "arguments.hpp"
#include "config_watcher.hpp"
#include "listener.hpp"
#include "log.hpp"
#include "routes.hpp"

namespace service {
namespace {

using namespace std::chrono_literals;
using crewpool::ThreadPool;
namespace durable = crewpool::durable;

crewpool::PoolOptions pool_options(std::string name, std::size_t threads, std::size_t capacity) {
  return {.name = std::move(name),
          .core_threads = 1,
          .max_threads = threads,
          .queue_capacity = capacity,
          .growth = crewpool::Growth::threads_first,
          .on_error = log_error,
          .metrics = true};
}

// Your periodic chores go here.
void keep_house(const ThreadPool& requests) {
  const crewpool::PoolStats stats = requests.stats();
  spdlog::info("housekeeping: {} served and {} turned away so far; {} of {} threads busy",
               stats.completed, stats.rejected, stats.active, stats.threads);
}

// A durable job logs under the id of the request that enqueued it, even after a restart.
durable::Propagator request_id_propagator() {
  return {.inject = [] { return request_id.get() != nullptr ? *request_id.get() : ""; },
          .extract =
              [](const std::string& id) {
                using Scope = decltype(request_id)::Scope;
                // NOLINTNEXTLINE(modernize-make-shared): a Scope cannot be moved
                return std::shared_ptr<Scope>(new Scope(request_id.set(id.empty() ? "-" : id)));
              }};
}

void add_handlers(durable::Jobs& jobs) {
  jobs.handle("reminder",
              [](const durable::Job& job) { spdlog::info("reminder {} is due", job.id); });
  jobs.schedule("prune", crewpool::Cron("0 3 * * *", "UTC"), [&jobs](const durable::Job&) {
    spdlog::info("pruned {} dead jobs", jobs.store().prune(std::chrono::days(30)));
  });
}

// Threads inherit the mask, so this comes before the first one starts.
sigset_t block_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

// Returns at a stop signal, with the listener still answering what it has accepted. The future is
// false if the socket failed.
std::future<bool> serve_until(const sigset_t& signals, Listener& listener) {
  auto drained = std::async(std::launch::async, [&] {
    const bool was_asked = listener.run();
    if (!was_asked) kill(getpid(), SIGTERM);  // ends the wait below
    return was_asked;
  });
  int signal = 0;
  sigwait(&signals, &signal);
  listener.stop_accepting();
  return drained;
}

void run(const Arguments& arguments) {
  const sigset_t stop_signals = block_stop_signals();

  ThreadPool requests(pool_options("requests", 1, 0));  // until the file is read
  ThreadPool overflow(pool_options("overflow", 64, 256));
  ThreadPool background(pool_options("background", 2, 1024));
  crewpool::ScheduledFuture<void> housekeeping;
  crewpool::Scheduler scheduler(background);

  ConfigWatcher watcher(arguments.config, [&](const Config& config) {
    requests.resize(config.pool);  // first, since it may refuse
    if (housekeeping.valid()) housekeeping.cancel();
    housekeeping = scheduler.schedule(config.housekeeping, [&] { keep_house(requests); });
    spdlog::info("config applied: {} to {} threads, queue of {}", *config.pool.core_threads,
                 *config.pool.max_threads, *config.pool.queue_capacity);
  });

  crewpool::PrometheusCollector metrics;
  for (ThreadPool* pool : {&requests, &overflow, &background}) metrics.add(*pool);
  metrics.add(scheduler);

  durable::Jobs jobs(durable::sqlite(arguments.store), background,
                     {.on_error = log_error, .propagator = request_id_propagator()});
  add_handlers(jobs);
  const durable::JobsCollector job_metrics(jobs);

  Shared shared{background, jobs, {&metrics, &job_metrics}};
  Listener listener(arguments.port, requests, overflow);
  add_routes(listener, shared);
  jobs.start();
  std::cout << "listening on http://127.0.0.1:" << listener.port() << '\n' << std::flush;

  scheduler.schedule_with_fixed_delay(100ms, 100ms,
                                      [own = std::move(watcher)]() mutable { own.poll(); });
  std::future<bool> drained = serve_until(stop_signals, listener);

  spdlog::info("draining");
  constexpr auto budget = 25s;  // Kubernetes waits 30 s by default
  if (!crewpool::shutdown_within(budget, requests, overflow, background, scheduler, jobs)) {
    spdlog::critical("still busy after {} s", budget.count());
    spdlog::shutdown();
    std::quick_exit(1);
  }
  const bool was_asked = drained.get();
  spdlog::info("drained: {} connections accepted, {} requests answered",
               requests.stats().completed + overflow.stats().completed, shared.answered.load());
  if (!was_asked) throw std::runtime_error("the listening socket failed");
}

}  // namespace
}  // namespace service

int main(int argc, char** argv) {
  const auto arguments = service::parse_arguments(argc, argv);
  if (!arguments) return 2;
  service::start_logging();
  try {
    service::run(*arguments);
  } catch (const std::exception& error) {
    spdlog::critical("{}", error.what());
    return 1;
  }
}
