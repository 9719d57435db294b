// What a worker takes from the thread that constructed its pool.

#include <cfenv>
#include <optional>

#ifdef __linux__
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#endif

#include "support/support.hpp"

namespace crewpool::test {
namespace {

// What `read` gives on a worker that was started by a thread which had called `change`.
template <class Read>
auto on_a_worker_started_after(const std::function<void()>& change, Read read,
                               PoolOptions options = {}) {
  options.core_threads = 1;
  ThreadPool pool(std::move(options));
  std::jthread([&] {
    change();
    pool.prestart();
  }).join();
  return pool.submit(read).get();
}

int rounding() { return std::fegetround(); }

TEST(Settings, TheRoundingIsThatOfTheConstructingThreadAsItWasThen) {
  const auto round_down = [] { std::fesetround(FE_DOWNWARD); };
  EXPECT_EQ(on_a_worker_started_after(round_down, rounding), FE_TONEAREST);
  const auto factory = [](std::function<void()> body) { return std::thread(std::move(body)); };
  EXPECT_EQ(on_a_worker_started_after(round_down, rounding, {.thread_factory = factory}),
            FE_TONEAREST);
  std::fesetround(FE_UPWARD);
  ThreadPool pool(1);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(pool.submit(rounding).get(), FE_UPWARD);
}

#ifdef __linux__

class LinuxSettings : public testing::Test {
  void SetUp() override {
    if (!has_linux_back_end()) GTEST_SKIP() << "the portable back end lacks this";
  }
};

int allowed_cpus() {
  cpu_set_t cpus{};
  sched_getaffinity(0, sizeof cpus, &cpus);
  return CPU_COUNT(&cpus);
}

void pin_to_one_cpu() {
  cpu_set_t one{};
  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
}

TEST_F(LinuxSettings, APinnedSubmitterPinsNoWorkerButAFactoryCan) {
  EXPECT_EQ(on_a_worker_started_after(pin_to_one_cpu, allowed_cpus), allowed_cpus());
  const auto pinning = [](const std::function<void()>& body) {
    return std::thread([body] {
      pin_to_one_cpu();
      body();
    });
  };
  EXPECT_EQ(ThreadPool({.thread_factory = pinning}).submit(allowed_cpus).get(), 1);
}

// Lowering them needs no privilege.
TEST_F(LinuxSettings, PolicyAndNiceValueAreThoseOfTheConstructingThread) {
  const auto scheduling = [] {
    return std::pair(sched_getscheduler(0), getpriority(PRIO_PROCESS, 0));
  };
  std::optional<ThreadPool> pool;
  std::pair<int, int> of_constructor;
  std::jthread([&] {
    const sched_param none{};
    sched_setscheduler(0, SCHED_BATCH, &none);
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 1);
    of_constructor = scheduling();
    pool.emplace(1);
  }).join();
  EXPECT_EQ(pool->submit(scheduling).get(), of_constructor);
}

bool is_blocked(int signal) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return sigismember(&mask, signal) == 1;
}

void change_mask(int how, int signal) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  pthread_sigmask(how, &one, nullptr);
}

TEST_F(LinuxSettings, TheSignalMaskIsThatOfTheConstructingThreadWithSigpipe) {
  change_mask(SIG_BLOCK, SIGUSR1);
  const auto swap_the_two = [] {
    change_mask(SIG_UNBLOCK, SIGUSR1);
    change_mask(SIG_BLOCK, SIGUSR2);
  };
  const auto mask = [] {
    return std::tuple(is_blocked(SIGUSR1), is_blocked(SIGUSR2), is_blocked(SIGPIPE));
  };
  EXPECT_EQ(on_a_worker_started_after(swap_the_two, mask), std::tuple(true, false, true));
  change_mask(SIG_UNBLOCK, SIGUSR1);
}

TEST_F(LinuxSettings, ATasksChildProcessEndsOnSigterm) {
  const auto status_of_child = [] {
    const pid_t child = fork();
    if (child == 0) {
      kill(getpid(), SIGTERM);
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return status;
  };
  const int status = ThreadPool(1).submit(status_of_child).get();
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
}

#endif

}  // namespace
}  // namespace crewpool::test
