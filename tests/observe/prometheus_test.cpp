#include <crewpool/prometheus.hpp>

#include <arpa/inet.h>
#include <fcntl.h>
#include <prometheus/text_serializer.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <memory>
#include <sstream>
#include <string>

#include "prometheus/registry.hpp"
#include "support/support.hpp"

namespace crewpool::test {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

std::string scrape(const PrometheusCollector& collector) {
  std::ostringstream text;
  prometheus::TextSerializer().Serialize(text, collector.Collect());
  return text.str();
}

// A folder that lasts as long as this object.
struct Scratch {
  Scratch() { fs::create_directories(path); }
  ~Scratch() { fs::remove_all(path); }
  const fs::path path = fs::path(testing::TempDir()) / ("crewpool-" + std::to_string(getpid()));
};

// A child process, with its output in a file. It outlives neither this object nor the test.
class Program {
 public:
  static constexpr int not_found = 127;

  Program(Strings words, fs::path output, const fs::path& input = "/dev/null")
      : output_(std::move(output)) {
    std::vector<char*> arguments;
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    const int in = open(input.c_str(), O_RDONLY | O_CLOEXEC);
    const int out = open(output_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    id_ = fork();
    if (id_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      dup2(in, STDIN_FILENO);
      dup2(out, STDOUT_FILENO);
      dup2(out, STDERR_FILENO);
      execvp(arguments[0], arguments.data());
      _exit(not_found);
    }
    close(in);
    close(out);
  }
  ~Program() {
    if (id_ > 0 && kill(id_, SIGKILL) == 0) exit_code();
  }

  int exit_code() {
    int status = -1;
    if (id_ > 0) waitpid(std::exchange(id_, 0), &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }
  std::string output() const {
    return (std::ostringstream() << std::ifstream(output_).rdbuf()).str();
  }

 private:
  fs::path output_;
  pid_t id_;
};

// Answers every request on a free loopback port with a scrape. The server of prometheus-cpp would
// do, but ThreadSanitizer cannot see into it.
class Endpoint {
 public:
  explicit Endpoint(const PrometheusCollector& collector) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    EXPECT_EQ(bind(listener_, reinterpret_cast<sockaddr*>(&address), size), 0);
    EXPECT_EQ(getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size), 0);
    EXPECT_EQ(listen(listener_, 8), 0);
    port_ = ntohs(address.sin_port);
    thread_ = std::thread([this, &collector] {
      for (int client = 0; (client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;
           close(client)) {
        answer(client, collector);
      }
    });
  }
  ~Endpoint() {
    shutdown(listener_, SHUT_RDWR);
    thread_.join();
    close(listener_);
  }
  int port() const { return port_; }

 private:
  static void answer(int client, const PrometheusCollector& collector) {
    std::string request;
    for (char letter = 0; !request.ends_with("\r\n\r\n"); request += letter) {
      if (read(client, &letter, 1) != 1) return;
    }
    const std::string reply =
        "HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\n\r\n" + scrape(collector);
    send(client, reply.data(), reply.size(), MSG_NOSIGNAL);
  }

  int listener_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  int port_ = 0;
  std::thread thread_;
};

// Two pools of one name, a third with an awkward one, and a scheduler, all with some history.
class Prometheus : public testing::Test {
 protected:
  Prometheus() {
    collector.add(web);
    collector.add(twin);
    collector.add(awkward);
    collector.add(scheduler);
    for (int i = 0; i < 4; ++i) web.execute([] {});
    web.execute(thrower("oops"));
    web.wait_idle();
    awkward.submit([] {}).get();
    scheduler.schedule(1s, [] {});
    scheduler.schedule(1h, [] {});
    clock.jump(3s);
  }

  bool installed(const std::string& program) const {
    return Program({program, "--version"}, scratch.path / "version").exit_code() !=
           Program::not_found;
  }

  Scratch scratch;
  Log errors;
  ManualClock clock;
  PrometheusCollector collector;
  ThreadPool web{
      {.name = "web", .core_threads = 2, .on_error = errors.error_handler(), .metrics = true}};
  ThreadPool twin{{.name = "web", .core_threads = 1, .queue_capacity = unbounded}};
  ThreadPool awkward{{.name = "a\"b\\c\né\xff", .core_threads = 1, .metrics = true}};
  Scheduler scheduler{{.clock = &clock, .name = "jobs", .metrics = true}};
};

TEST_F(Prometheus, ShowsPoolsAndSchedulers) {
  const std::string text = scrape(collector);
  for (const char* line : {
           R"(crewpool_pool_tasks_completed_total{pool="web"} 5)",
           R"(crewpool_pool_tasks_failed_total{pool="web"} 1)",
           R"(crewpool_pool_max_threads{pool="web"} 2)",
           R"(crewpool_pool_run_time_seconds_count{pool="web"} 5)",
           R"(crewpool_pool_queue_wait_seconds_bucket{pool="web",le="+Inf"} 5)",
           R"(crewpool_pool_queue_capacity{pool="web#2"} +Inf)",
           R"(crewpool_pool_threads{pool="a\"b\\c\né\\xff"} 1)",
           R"(crewpool_pool_timer_lateness_seconds_bucket{pool="jobs",le="1"} 0)",
           R"(crewpool_pool_timer_lateness_seconds_bucket{pool="jobs",le="2.5"} 1)",
           R"(crewpool_scheduler_runs_total{scheduler="jobs"} 1)",
           R"(crewpool_scheduler_pending_jobs{scheduler="jobs"} 1)",
       }) {
    EXPECT_TRUE(contains(text, std::string(line) + '\n'));
  }
  EXPECT_FALSE(contains(text, R"(_seconds_count{pool="web#2"})"));
}

TEST_F(Prometheus, ShowsFlowControlWhileItLives) {
  PrometheusCollector flows;
  ThreadPool workers(1);
  Scheduler timers;
  const LimitedExecutor limited(workers, {.concurrency = 3});
  const RateLimiter rate(timers, {.per_second = 1, .burst = 4});
  const Channel<int> channel(5);
  const auto counter = std::make_shared<RetryCounter>();
  std::optional<Semaphore> semaphore(1);
  const auto permit = semaphore->try_acquire();
  retry(workers, timers, [] {}, {.counter = counter}).get();
  flows.add("limited", limited);
  flows.add("rate", rate);
  flows.add("channel", channel);
  flows.add("d\"b", *semaphore);
  flows.add("api", counter);
  const MapCounter maps;
  flows.add("map", maps);
  for (const char* line :
       {R"(crewpool_flow_limit{flow="limited"} 3)", R"(crewpool_flow_limit{flow="rate"} 4)",
        R"(crewpool_flow_limit{flow="channel"} 5)", R"(crewpool_flow_in_use{flow="d\"b"} 1)",
        R"(crewpool_flow_waiting{flow="map"} 0)", R"(crewpool_retry_calls_total{retry="api"} 1)"}) {
    EXPECT_TRUE(contains(scrape(flows), line));
  }
  semaphore.reset();
  EXPECT_FALSE(contains(scrape(flows), R"(flow="d)"));
}

TEST_F(Prometheus, AddingAPoolAgainChangesNothing) {
  const Scheduler on_web(web);
  collector.add(web);
  collector.add(on_web);
  EXPECT_FALSE(contains(scrape(collector), "web#3"));
}

TEST_F(Prometheus, SeriesEndWithTheirOwnerThoughAHandleLivesOn) {
  auto passing = std::make_unique<Scheduler>(SchedulerOptions{.name = "passing"});
  collector.add(*passing);
  const auto handle = passing->schedule(1h, [] {});
  EXPECT_TRUE(contains(scrape(collector), "passing"));
  passing.reset();
  EXPECT_FALSE(contains(scrape(collector), "passing"));
}

TEST_F(Prometheus, PoolsMayBeDestroyedDuringScrapes) {
  std::atomic<int> scrapes{0};
  const std::jthread scraper([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++scrapes) EXPECT_FALSE(contains(scrape(collector), "brief#2"));
  });
  for (int round = 0; round < 50 || scrapes < 20; ++round) {
    // Whoever lets go of the pool last runs this, and must not hold the collector's lock.
    const auto uses_collector = on_destruction([&] { collector.add(web); });
    ThreadPool pool({.name = "brief", .on_terminated = [uses_collector] {}, .metrics = true});
    Scheduler on_pool(pool);
    collector.add(on_pool);
    on_pool.submit([] {}).get();
  }
}

// It counts the looks at it, which are what adding costs.
struct Subject {
  bool disowned() const { return ++*looks, false; }
  std::size_t* looks;
};

TEST(Registry, TakesThousandsOfOneNameForAFewLooksEach) {
  constexpr std::size_t count = 5'000;
  std::size_t looks = 0;
  detail::Registry<Subject> registry;
  std::vector<std::shared_ptr<Subject>> subjects(count);
  for (auto& subject : subjects) registry.add("same", subject = std::make_shared<Subject>(&looks));
  EXPECT_LT(looks, 40 * count);

  registry.add("other", subjects.back());
  registry.add("same", subjects.front() = std::make_shared<Subject>(&looks));
  auto members = registry.members();
  ASSERT_EQ(members.size(), count);
  EXPECT_EQ(members.front().label, "same#2");
  EXPECT_EQ(members[count - 2].label, "same#5000");
  EXPECT_EQ(members.back().label, "same");

  subjects[6] = nullptr;
  members.clear();
  registry.members();
  registry.add("same", subjects[6] = std::make_shared<Subject>(&looks));
  EXPECT_EQ(registry.members().back().label, "same#7");
}

TEST_F(Prometheus, PromtoolFindsNothingWrong) {
  if (!installed("promtool")) GTEST_SKIP() << "promtool is not installed";
  std::ofstream(scratch.path / "metrics") << scrape(collector);
  Program promtool({"promtool", "check", "metrics"}, scratch.path / "verdict",
                   scratch.path / "metrics");
  EXPECT_EQ(promtool.exit_code(), 0);
  EXPECT_EQ(promtool.output(), "");
}

TEST_F(Prometheus, ARealServerScrapesAndAnswersQueries) {
  if (!installed("prometheus") || !installed("promtool"))
    GTEST_SKIP() << "Prometheus is not installed";
  const Endpoint endpoint(collector);
  const std::string folder = scratch.path.string();
  std::ofstream(folder + "/config.yml")
      << "scrape_configs: [{job_name: test, scrape_interval: 1s, static_configs: "
      << "[{targets: ['127.0.0.1:" << endpoint.port() << "']}]}]\n";
  const Program server(
      {"prometheus", "--config.file=" + folder + "/config.yml",
       "--storage.tsdb.path=" + folder + "/data", "--web.listen-address=127.0.0.1:0"},
      folder + "/log");

  // The system chooses the port, and the log tells which.
  std::string address;
  ASSERT_TRUE(eventually([&] {
    const std::string log = server.output();
    const std::size_t start = log.find("127.0.0.1:", log.find(R"(msg="Listening on")"));
    const std::size_t end = log.find_first_of(" \n", start);
    if (end != std::string::npos) address = log.substr(start, end - start);
    return !address.empty();
  })) << server.output();

  const auto query = [&](const std::string& expression) {
    Program promtool({"promtool", "query", "instant", "http://" + address, expression},
                     folder + "/answer");
    promtool.exit_code();
    return promtool.output();
  };
  ASSERT_TRUE(eventually([&] {
    let_pass(100ms);  // each look starts a process
    return contains(query("up"), "=> 1 ");
  })) << server.output();
  EXPECT_TRUE(contains(query(R"(crewpool_pool_tasks_completed_total{pool="web"})"), "=> 5 "));
  EXPECT_TRUE(contains(query("count(crewpool_pool_threads)"), "=> 4 "));
  EXPECT_TRUE(contains(query(R"(crewpool_pool_threads{pool="a\"b\\c\né\\xff"})"), "=> 1 "));
  EXPECT_TRUE(contains(
      query(R"(histogram_quantile(1, crewpool_pool_timer_lateness_seconds_bucket{pool="jobs"}))"),
      "=> 2.5 "));
}

}  // namespace
}  // namespace crewpool::test
