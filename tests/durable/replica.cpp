// A replica for the tests that kill, freeze and disconnect processes. harness.py drives it.
//
// Usage: replica STORE LEASE_MS [CLOCK_SKEW_S]
//
// It reads commands from stdin, writes events to stdout, and ends gracefully at the end of stdin.
// A job's payload says what its handler does: hold, crash, fail, or "sleep MS".
#include <crewpool/durable/postgres.hpp>
#include <crewpool/durable/sqlite.hpp>

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <format>
#include <iostream>
#include <semaphore>
#include <sstream>
#include <thread>

namespace {

using namespace std::chrono_literals;
using namespace crewpool::durable;

std::chrono::seconds clock_skew{0};
std::counting_semaphore<> releases(0);

// One write, so that it is whole even if the process is killed, and lines do not mix.
template <class... Values>
void tell(std::format_string<Values...> format, Values&&... values) {
  const std::string line = std::format(format, std::forward<Values>(values)...) + "\n";
  if (write(STDOUT_FILENO, line.data(), line.size()) < 0) std::abort();
}

// It does not take the stop token, so it stands for a handler that finishes regardless.
void perform(const Job& job) {
  const auto instant =
      std::chrono::floor<std::chrono::seconds>(job.scheduled_for).time_since_epoch().count();
  tell("start {} {} {} {} {}", job.id, job.name, job.attempt, instant, job.payload);
  if (job.payload.starts_with("crash")) raise(SIGKILL);
  if (job.payload.starts_with("hold")) releases.acquire();
  if (job.payload.starts_with("sleep"))
    std::this_thread::sleep_for(1ms * std::stoi(job.payload.substr(6)));
  if (job.payload.ends_with("fail")) throw std::runtime_error("failed");
  tell("end {}", job.id);
}

crewpool::Future<void> acknowledge(crewpool::Future<Enqueued> added, std::string payload) {
  try {
    const Enqueued result = co_await std::move(added);
    tell("ack {} {}", result.id, payload);
  } catch (const StoreError& error) {
    tell("refused {}", error.what());
  }
}

void obey(Jobs& jobs, std::istringstream line) {
  std::string command;
  std::string name;
  line >> command >> name;
  const auto rest = [&] {
    std::string text;
    getline(line >> std::ws, text);
    return text;
  };
  int number = 0;
  if (command == "handle") {
    line >> number;
    jobs.handle(name, perform, {.attempts = number, .first_delay = 1h});
  } else if (command == "cron") {
    std::string zone;
    line >> zone;
    jobs.schedule(name, crewpool::Cron(rest(), zone), perform,
                  {.missed_runs = crewpool::MissedRuns::catch_up});
  } else if (command == "start") {
    jobs.start();
  } else if (command == "enqueue") {
    line >> number;
    const NewJob job{name, rest()};
    for (auto& added : jobs.enqueue_all({static_cast<std::size_t>(number), job}))
      acknowledge(std::move(added), job.payload);
  } else if (command == "release") {
    releases.release();
  } else if (command == "shutdown") {
    jobs.shutdown();
  } else if (command == "idle") {
    jobs.wait_idle();
  } else if (command == "stats") {
    tell("stats {} {}", jobs.stats().leases_lost, jobs.stats().store_errors);
  } else if (command == "limit-files") {
    const rlimit limit{name == "none" ? RLIM_INFINITY : std::stoul(name), RLIM_INFINITY};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  tell("done {}", command);
}

}  // namespace

// Takes the place of the standard library's, to give this replica a wrong clock.
std::chrono::system_clock::time_point std::chrono::system_clock::now() noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return time_point(std::chrono::duration_cast<duration>(now.tv_sec * 1s + now.tv_nsec * 1ns) +
                    clock_skew);
}

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv, argv + argc);
  const std::string& address = arguments.at(1);
  const auto lease = 1ms * std::stoi(arguments.at(2));
  if (arguments.size() > 3) clock_skew = 1s * std::stoi(arguments[3]);
  std::signal(SIGXFSZ, SIG_IGN);

  crewpool::ThreadPool pool(4);
  Jobs jobs(address.contains("://") ? postgres(address) : sqlite(address), pool,
            {.lease = lease,
             .poll_interval = std::min(lease / 10, 1000ms),
             .on_error = [](const std::exception_ptr& error) {
               try {
                 std::rethrow_exception(error);
               } catch (const StoreError& failure) {
                 tell("outage {}", failure.what());
               } catch (const std::exception& failure) {
                 tell("failed {}", failure.what());
               }
             }});
  tell("ready");
  for (std::string line; getline(std::cin, line);) obey(jobs, std::istringstream(line));
}
