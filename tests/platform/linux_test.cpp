// The corners of Linux and its C library: stacks, inheritance, limits and unwinding.

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unwind.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <tuple>

#include "platform/spin.hpp"
#include "support/process.hpp"

namespace crewpool::test {
namespace {

using namespace std::chrono_literals;

class LinuxBackEnd : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_linux_back_end()) GTEST_SKIP() << "the portable back end does without this";
  }
};

// Each test takes a child process to one of the system's real limits.
class SystemLimit : public testing::Test {
 protected:
  void SetUp() override {
#if defined(CREWPOOL_SANITIZED) || defined(CREWPOOL_EMULATED)
    GTEST_SKIP() << "the sanitizer or emulator would run out as well";
#endif
  }
  static bool allow_almost_no(int resource) {
    const rlimit limit{1, 1};
    return setrlimit(resource, &limit) == 0;
  }
};

constexpr std::size_t kibibyte = 1024;
thread_local std::array<volatile char, 300 * kibibyte> large_thread_local;

TEST_F(LinuxBackEnd, ThreadLocalsTakeNothingFromTheStackThatWasAskedFor) {
  const auto fill_the_stack = [] {
    std::array<volatile char, 250 * kibibyte> local{};
    large_thread_local.back() = local.front();
  };
  for (const std::size_t size : {256 * kibibyte, 400 * kibibyte}) {
    EXPECT_NO_THROW(ThreadPool({.stack_size = size}).submit(fill_the_stack).get());
  }
}

TEST_F(LinuxBackEnd, TheLargestStackIsRefusedAndDoesNotWrapAround) {
#ifdef CREWPOOL_SANITIZED
  GTEST_SKIP() << "a sanitizer adds to the size too";
#endif
  EXPECT_FALSE(ThreadPool({.stack_size = SIZE_MAX}).prestart_one());
}

auto settings() {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return std::tuple(sigismember(&mask, SIGTERM), prctl(PR_GET_TIMERSLACK));
}

std::thread plain_thread(std::function<void()> body) { return std::thread(std::move(body)); }

TEST_F(LinuxBackEnd, AFactorysThreadInheritsAndPassesOnWhatTheProgramSet) {
  ThreadPool started_by_a_timekeeper({.thread_factory = plain_thread, .block_signals = false});
  EXPECT_EQ(Scheduler(started_by_a_timekeeper).submit(settings).get(), settings());
  ThreadPool started_by_a_worker({.core_threads = 1, .block_signals = false});
  ThreadPool({.thread_factory = plain_thread}).execute([&] { started_by_a_worker.prestart(); });
  EXPECT_EQ(started_by_a_worker.submit(settings).get(), settings());
}

TEST_F(LinuxBackEnd, WhatAFactorySetsStays) {
  const auto factory = [](const std::function<void()>& body) {
    return std::thread([body] {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_BLOCK, &all, nullptr);
      prctl(PR_SET_TIMERSLACK, 777UL);
      body();
    });
  };
  ThreadPool pool({.thread_factory = factory, .block_signals = false});
  EXPECT_EQ(Scheduler(pool).submit(settings).get(), std::tuple(1, 777));
}

TEST_F(LinuxBackEnd, APinnedThreadDoesNotKeepTheOthersFromSpinning) {
  std::jthread([] {
    cpu_set_t one{};
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    detail::spinning_can_help();
  }).join();
  EXPECT_EQ(detail::spinning_can_help(), detail::os::schedulable_cpus() > 1);
}

TEST(ThreadKeys, MayUseTheLibraryAsTheyAreDestroyedAfterItsOwn) {
  const auto count = [](void* successes) {
    *static_cast<int*>(successes) += ready_future(1).get();
  };
  pthread_key_t key{};
  ASSERT_EQ(pthread_key_create(&key, count), 0);
  int successes = 0;
  std::jthread([&] {
    count(&successes);
    pthread_setspecific(key, &successes);
  }).join();
  EXPECT_EQ(successes, 2);
  pthread_key_delete(key);
}

// Both go wrong if the kernel reads a 32-bit time.
TEST(KernelWait, EndsNeitherEarlyNorAtOnceForAFarDeadline) {
  detail::os::Word word{0};
  const detail::Instant soon = detail::now() + 2ms;
  while (detail::os::wait(word, 0, soon)) continue;
  EXPECT_TRUE(detail::now() >= soon);

  const detail::Instant wraps_to_the_past(std::chrono::seconds(std::int64_t{1} << 32));
  const Background waiter([&] {
    while (word.load(detail::relaxed) == 0)
      ASSERT_TRUE(detail::os::wait(word, 0, wraps_to_the_past));
  });
  word.store(1, detail::relaxed);
  detail::os::wake(&word);
}

TEST_F(SystemLimit, AThreadsFirstUseOfTheLibraryMayFindNoMemory) {
  EXPECT_TRUE(holds_after_fork([] {
    std::optional<Promise<int>> made_elsewhere(std::in_place);
    std::jthread([&] {
      if (!allow_almost_no(RLIMIT_DATA)) return;
      static void* volatile taken = nullptr;
      while ((taken = std::malloc(1), taken != nullptr)) continue;  // NOLINT(*.Malloc)
      made_elsewhere.reset();
    }).join();
    return !made_elsewhere;
  }));
}

#ifndef CREWPOOL_SHARED  // which hides these calls
TEST_F(SystemLimit, PagesGoBackThoughNoMappingCanBeSplit) {
  std::size_t most_mappings = 0;
  std::ifstream("/proc/sys/vm/max_map_count") >> most_mappings;
  if (!has_linux_back_end() || most_mappings > 2'000'000) GTEST_SKIP() << "no limit within reach";
  EXPECT_TRUE(holds_after_fork([] {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    char* middle = static_cast<char*>(detail::os::allocate_pages(3 * page)) + page;
    // Alternate rights keep them from merging.
    for (int rights = PROT_NONE; mmap(nullptr, page, rights, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
                                 MAP_FAILED;) {  // NOLINT
      rights ^= PROT_READ;
    }
    detail::os::free_pages(middle, page);
    unsigned char resident = 0;
    return mincore(middle, page, &resident) != 0 || (resident & 1) == 0;
  }));
}
#endif

// Two draws, so that equal results are no coincidence.
auto jitters() {
  ManualClock clock;
  Scheduler scheduler({.clock = &clock});
  const auto draw = [&] { return scheduler.schedule(1h, [] {}, {.jitter = 1h}).remaining(); };
  return std::array{draw(), draw()};
}

TEST(Jitter, DiffersBetweenAParentAndItsChild) {
  jitters();
  using Draws = decltype(jitters());
  void* shared =
      mmap(nullptr, sizeof(Draws), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  ASSERT_TRUE(holds_after_fork([&] { return ::new (shared) Draws(jitters()) != nullptr; }));
  EXPECT_TRUE(*static_cast<Draws*>(shared) != jitters());
  munmap(shared, sizeof(Draws));
}

// libc++ opens a device for its random numbers.
TEST_F(SystemLimit, JitterNeedsNoFileDescriptor) {
  EXPECT_TRUE(
      holds_after_fork([] { return allow_almost_no(RLIMIT_NOFILE) && jitters() != jitters(); }));
}

void throw_as_another_language_does() {
  static _Unwind_Exception exception{};
  _Unwind_RaiseException(&exception);
}

TEST(ForeignException, IsAnErrorLikeAnyOther) {
  Log log;
  ThreadPool pool({.on_error = log.error_handler()});
  EXPECT_TRUE(throws<std::runtime_error>([&] { pool.submit(throw_as_another_language_does).get(); },
                                         "another language"));
  pool.execute(throw_as_another_language_does);
  EXPECT_TRUE(contains(log.await(1).at(0), "another language"));
}

TEST(EndingAWorkerDeathTest, EndsTheProcessRatherThanHangItsPool) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto end_thread = [] { pthread_exit(nullptr); };
  EXPECT_DEATH(ThreadPool(1).execute(end_thread), "");
  EXPECT_DEATH(ThreadPool({.terminate_on_error = true}).execute(end_thread), "");
}

}  // namespace
}  // namespace crewpool::test
