#pragma once

#include <cstddef>
#include <cstdint>

#include "support/support.hpp"

namespace crewpool::test {

inline std::uint64_t fib(ThreadPool& pool, unsigned n) {
  if (n < 2) return n;
  std::uint64_t a = 0;
  std::uint64_t b = 0;
  parallel_invoke(pool, [&] { a = fib(pool, n - 1); }, [&] { b = fib(pool, n - 2); });
  return a + b;
}

// Calls `piece` on a worker, while the caller's own piece blocks.
template <class F>
void on_a_thief(ThreadPool& pool, const F& piece) {
  Gate stolen;
  parallel_invoke(pool, stolen.blocker(), [&] {
    stolen.open();
    piece();
  });
}

// Calls `piece` below other forks, where the next one is private until a thief asks for it.
template <class F>
void nested(ThreadPool& pool, const F& piece, int depth = 3) {
  if (depth == 0) return piece();
  parallel_invoke(pool, [&] { nested(pool, piece, depth - 1); }, [] {});
}

// An error that reaches on_error fails the test, unless the test asks for reported().
class ForkJoin : public testing::Test {
 protected:
  void TearDown() override {
    pool.close();
    EXPECT_EQ(errors_.entries().size(), errors_expected_) << errors_.text();
  }

  std::string reported() {
    errors_expected_ = errors_.entries().size();
    return errors_.text();
  }

 private:
  Log errors_;
  std::size_t errors_expected_ = 0;

 protected:
  Log log;
  Gate gate;
  Gate started;
  ThreadPool pool{{.core_threads = 2, .on_error = errors_.error_handler()}};
};

}  // namespace crewpool::test
