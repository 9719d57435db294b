#pragma once

// What the fork-join templates share with the library. src/pool/fork_join/deque.hpp has the design.

#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/export.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <type_traits>

namespace crewpool {

class ThreadPool;
template <class T>
class Future;

namespace detail {

template <class T>
std::true_type is_future(const Future<T>&);
template <class F, class... Args>
concept ReturnsAFuture =
    requires(std::invoke_result_t<F, Args...> result) { detail::is_future(result); };

struct ForkScope;
struct Stripes;

// The pieces from `next` up to `end` are unclaimed.
struct PieceCursor {
  Atomic<std::size_t> next;  // relaxed: it only divides the work
  std::size_t end;
};

// One call of a fork-join function, on its caller's stack. Its pieces are numbered from 0.
struct Fork {
  enum class Kind : std::uint8_t { invoke, loop };

  // `pieces(begin, end)` runs those pieces in order.
  template <class F>
  // NOLINTNEXTLINE(clang-analyzer-optin.cplusplus.UninitializedObject): see `scope`
  Fork(Kind of, std::size_t count, const F& pieces) noexcept
      : run([](const void* f, std::size_t begin, std::size_t end) {
          (*static_cast<const F*>(f))(begin, end);
        }),
        body(&pieces),
        cursor{{0}, count},
        kind(of) {}

  void (*run)(const void* body, std::size_t begin, std::size_t end);
  const void* body;
  PieceCursor cursor;
  Stripes* stripes = nullptr;  // a long loop has these in place of `cursor`
  std::exception_ptr error;    // written by whoever stops it
  Atomic<std::uint32_t> state{0};
  std::uint16_t seats_taken = 0;  // by thieves; guarded by the deque's lock, as is `closed`
  bool closed = false;
  Kind kind;

  // Set when it is pushed.
  const ForkScope* scope;
  std::array<std::uint32_t, 2> float_mode;
  std::size_t depth;  // its index in the deque
  Fork** link;        // where the deque points at it
  Fork* newer;
};

// Whether the caller is a piece of a call on `pool`, and may run a further piece with no checks.
CREWPOOL_API bool continues_fork(const ThreadPool& pool) noexcept;
// Lets thieves have the pieces from `next` on. False, having done nothing, unless continues_fork().
CREWPOOL_API bool push_fork(const ThreadPool& pool, Fork& fork, std::size_t next) noexcept;
// Takes them back. False if a thief may have seen them: then join_fork() must follow.
CREWPOOL_API bool pop_fork(Fork& fork) noexcept;
// Runs what is left of a pushed fork, waits for its thieves, and rethrows its first error.
CREWPOOL_API void join_fork(Fork& fork);
// Stops a pushed fork, with the exception being handled. join_fork() must follow.
CREWPOOL_API void fail_fork(Fork& fork) noexcept;
// Runs all pieces from `next` on, of a fork that is not pushed.
CREWPOOL_API void run_fork(ThreadPool& pool, Fork& fork, std::size_t next);

// Runs `piece`, whose number is `index`, while thieves may take the later ones. False if those have
// run too.
template <class Piece>
[[gnu::always_inline]] inline bool run_before_the_rest(ThreadPool& pool, Fork& fork,
                                                       std::size_t index, Piece&& piece) {
  if (!push_fork(pool, fork, index + 1)) [[unlikely]] {
    run_fork(pool, fork, index);
    return false;
  }
  try {
    piece();
    if (pop_fork(fork)) [[likely]] {
      return true;
    }
  } catch (...) {
    fail_fork(fork);
  }
  join_fork(fork);
  return false;
}

// A loop up to this long costs less with a push and a pop for each piece than with claimed chunks.
inline constexpr std::size_t short_loop = 16;

// `pieces(begin, end)` for ranges that together cover 0 to `count` once. `count` is not 0.
template <class F>
void fork_loop(ThreadPool& pool, std::size_t count, const F pieces) {
  if (count == 1 && continues_fork(pool)) return pieces(0, 1);
  {
    const F for_thieves = pieces;  // so that the caller's copy can stay in registers
    Fork fork(Fork::Kind::loop, count, for_thieves);
    if (count == 1 || count > short_loop) [[unlikely]] {
      return run_fork(pool, fork, 0);
    }
    // The first apart, since most short loops have only two.
    if (!run_before_the_rest(pool, fork, 0, [&] { pieces(0, 1); })) return;
    for (std::size_t i = 1; i < count - 1; ++i) {
      if (!run_before_the_rest(pool, fork, i, [&] { pieces(i, i + 1); })) return;
    }
  }
  pieces(count - 1, count);
}

}  // namespace detail
}  // namespace crewpool
