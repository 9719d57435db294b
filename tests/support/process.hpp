#pragma once

// What tests can see of a Linux process: its memory, its threads and its children.

#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "support/support.hpp"

namespace crewpool::test {

class Memory : public testing::Test {
 protected:
  void SetUp() override {
#if defined(CREWPOOL_SANITIZED) || !defined(__GLIBC__)
    GTEST_SKIP() << "this allocator keeps freed memory resident";
#elifdef CREWPOOL_EMULATED
    GTEST_SKIP() << "the emulator's own memory would count";
#endif
    before_ = resident();
  }
  // In bytes, since the test began.
  long growth() const { return resident() - before_; }

  static constexpr long mebibyte = 1 << 20;

 private:
  static long resident() {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
    long pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * sysconf(_SC_PAGESIZE);
  }

  long before_ = 0;
};

// The state and the context switch counts of each thread.
inline std::string activity_of(const Strings& threads) {
  std::string activity;
  for (const std::string& thread : threads) {
    std::ifstream status("/proc/" + thread + "/status");
    for (std::string line; getline(status, line);) {
      if (line.starts_with("State") || contains(line, "ctxt_switches")) activity += line;
    }
  }
  return activity;
}

// Whether the threads come to sleep through a quarter of a second.
inline bool fall_silent(const Strings& threads) {
  return eventually([&] {
    const std::string before = activity_of(threads);
    let_pass(std::chrono::milliseconds(250));
    return contains(before, "sleeping") && !contains(before, "running") &&
           activity_of(threads) == before;
  });
}

// Whether this process comes to have a thread of that name.
inline bool gets_thread(std::string_view name) {
  return eventually([&] {
    const std::filesystem::directory_iterator threads("/proc/self/task");
    return std::any_of(begin(threads), end(threads), [&](const auto& thread) {
      std::string its_name;
      std::ifstream(thread.path() / "comm") >> its_name;
      return its_name == name;
    });
  });
}

// Whether `check` holds in a child process, without hanging.
inline bool holds_after_fork(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(patience.count());
    _exit(check() ? 0 : 1);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace crewpool::test
