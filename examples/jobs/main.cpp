// Three replicas share a store, and one is killed in the middle of a job. Each run is reported on a
// pipe, so this program can show that every job finished and that each cron instant ran once.
//
// Usage: crewpool_jobs_demo [FILE | postgresql://...]

#include <crewpool/durable/postgres.hpp>
#include <crewpool/durable/sqlite.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <map>
#include <print>
#include <set>
#include <system_error>
#include <thread>

namespace {

using namespace std::chrono_literals;
using namespace crewpool::durable;

constexpr std::size_t job_count = 200;
constexpr std::size_t instant_count = 3;
constexpr int victim = 2;
constexpr const char* mail = "crewpool-demo.mail";
constexpr const char* tick = "crewpool-demo.tick";

struct Event {
  enum class Kind { started, finished, ticked };
  Kind kind;
  int replica;
  std::int64_t subject;  // a job's id, or an instant in seconds
};

auto checked(auto result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

struct Pipe {
  Pipe() { checked(pipe(ends.data())); }
  std::array<int, 2> ends{};
};

Store open_store(const std::string& address) {
  return address.contains("://") ? postgres(address) : sqlite(address);
}

// The store may be in use, so this touches only the demo's own names.
void remove_jobs(const Store& store) {
  for (const char* name : {mail, tick}) store.cancel({.name = name});
}

void enqueue_jobs(const std::string& address) {
  crewpool::ThreadPool pool(1);
  Jobs jobs(open_store(address), pool);
  remove_jobs(jobs.store());
  for (auto& added : jobs.enqueue_all({job_count, NewJob{mail}})) added.get();
}

// Works until the other end of `life` is closed.
void run_replica(const std::string& address, int number, int events, int life) {
  const auto report = [=](Event::Kind kind, std::int64_t subject) {
    const Event event{kind, number, subject};
    checked(write(events, &event, sizeof event));
  };
  crewpool::ThreadPool pool(2);
  Jobs jobs(open_store(address), pool, {.lease = 3s});
  jobs.handle(mail, [&](const Job& job) {
    report(Event::Kind::started, job.id);
    std::this_thread::sleep_for(50ms);
    report(Event::Kind::finished, job.id);
  });
  jobs.schedule(tick, crewpool::Cron("* * * * * *", "UTC"),
                [&](const Job& job) {
                  report(Event::Kind::ticked, job.scheduled_for.time_since_epoch() / 1s);
                },
                {.priority = 1});
  jobs.start();
  char none = 0;
  checked(read(life, &none, 1));
}

class Ledger {
 public:
  void add(const Event& event) {
    if (event.kind == Event::Kind::finished) {
      finished_.insert(event.subject);
    } else if (event.kind == Event::Kind::started) {
      if (is_repeat(starters_, event))
        std::println("replica {} takes over job {}", event.replica, event.subject);
    } else {
      const std::chrono::sys_seconds instant(event.subject * 1s);
      std::println("cron {:%T} {} replica {}; {} jobs finished", instant,
                   is_repeat(tickers_, event) ? "is taken over by" : "runs on", event.replica,
                   finished_.size());
    }
  }

  bool is_half_done() const { return finished_.size() >= job_count / 2; }
  bool is_done() const { return finished_.size() == job_count && tickers_.size() >= instant_count; }

  bool summarise() const {
    std::println("{} of {} jobs finished, and cron fired at {} instants.", finished_.size(),
                 job_count, tickers_.size());
    std::println("Runs repeated: {} of the killed replica's, and {} of the others'.", taken_over_,
                 doubled_);
    return is_done() && doubled_ == 0;
  }

 private:
  using Runners = std::map<std::int64_t, int>;

  bool is_repeat(Runners& runners, const Event& event) {
    const int before = std::exchange(runners[event.subject], event.replica);
    if (before != 0) ++(before == victim ? taken_over_ : doubled_);
    return before != 0;
  }

  Runners starters_;
  Runners tickers_;
  std::set<std::int64_t> finished_;
  int taken_over_ = 0;
  int doubled_ = 0;
};

bool demonstrate(const std::string& address) {
  enqueue_jobs(address);  // its threads and connections are gone before the forks
  const Pipe events;
  const Pipe life;
  std::map<int, pid_t> replicas;
  for (const int number : {1, 2, 3}) {
    replicas[number] = checked(fork());
    if (replicas[number] > 0) continue;
    close(life.ends[1]);
    run_replica(address, number, events.ends[1], life.ends[0]);
    _exit(0);
  }
  close(events.ends[1]);
  std::println("{} jobs are enqueued, three replicas run, and cron fires each second", job_count);

  Ledger ledger;
  bool killed = false;
  bool ending = false;
  for (Event event{}; checked(read(events.ends[0], &event, sizeof event)) > 0;) {
    ledger.add(event);
    if (!killed && ledger.is_half_done() && event.kind == Event::Kind::started &&
        event.replica == victim) {
      std::println("kill -9 replica {}, in the middle of job {}", victim, event.subject);
      killed = kill(replicas[victim], SIGKILL) == 0;
    }
    if (ledger.is_done() && !std::exchange(ending, true)) close(life.ends[1]);
  }
  for (const auto& [number, process] : replicas) waitpid(process, nullptr, 0);
  remove_jobs(open_store(address));
  return ledger.summarise();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string given = argc > 1 ? argv[1] : "";
  std::string folder = std::filesystem::temp_directory_path() / "crewpool-demo-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return 1;
  const pid_t parent = getpid();
  bool succeeded = false;
  try {
    succeeded = demonstrate(given.empty() ? folder + "/jobs.db" : given);
  } catch (const std::exception& error) {
    std::println(stderr, "{}", error.what());
  }
  if (getpid() == parent) std::filesystem::remove_all(folder);
  return succeeded ? 0 : 1;
}
