// The owner's side of a fork. The first three functions are all that a nested fork costs while no
// thief is about.

#include <crewpool/platform/override.hpp>
#include <crewpool/pool/detail/fork.hpp>
#include <crewpool/pool/parallel_for.hpp>

#include <optional>
#include <string>

#include "platform/float_mode.hpp"
#include "pool/fork_join/deque.hpp"
#include "pool/fork_join/pieces.hpp"
#include "pool/fork_join/scope.hpp"
#include "pool/pool.hpp"
#include "pool/worker_lender.hpp"
#include "task/require.hpp"

namespace crewpool::detail {
namespace {

bool scope_fits(const ForkScope* scope, const ThreadPool& pool) noexcept {
  return scope != nullptr && scope->owner == &pool && scope->caller.is_current_task() &&
         scope->caller.has_current_context() && scope->caller.fits_a_nested_call();
}

[[gnu::always_inline]] inline void push_in(const ForkScope& scope, Fork& fork,
                                           std::size_t next) noexcept {
  fork.scope = &scope;
  if (next <= 1) get_float_mode(fork.float_mode);  // slow to read, so only at its first push
  fork.cursor.next.store(next, relaxed);
  if (!scope.deque.push(fork)) [[unlikely]] {
    scope.team.share(scope);
  }
}

[[gnu::noinline]] void keep_pushed(Fork& fork) noexcept {
  const ForkScope& scope = *fork.scope;
  if (!scope.deque.undo_pop(fork)) scope.team.share(scope);
}

// Not inlined, so that other forks do without the stripes on their stack.
[[gnu::noinline]] void run_long_loop(const ForkScope& scope, Fork& fork) {
  Stripes stripes(fork.cursor.end, scope.team.width());
  const Override has_stripes(fork.stripes, &stripes);
  push_in(scope, fork, 0);
  join_fork(fork);
}

void run_in(const ForkScope& scope, Fork& fork, std::size_t next) {
  const Override innermost(ForkScope::innermost, &scope);
  if (fork.kind == Fork::Kind::loop && fork.cursor.end > short_loop) {
    return run_long_loop(scope, fork);
  }
  scope.caller.throw_if_cancelled();
  // The caller has the first piece, whoever comes.
  if (next + 1 == fork.cursor.end) return fork.run(fork.body, next, next + 1);
  push_in(scope, fork, next + 1);
  try {
    fork.run(fork.body, next, next + 1);
  } catch (...) {
    stop_with_current_error(fork);
  }
  join_fork(fork);
}

[[gnu::noinline]] void run_in_new_scope(ThreadPool& owner, Fork& fork, std::size_t next) {
  const ForkScope* outer = ForkScope::innermost;
  const bool same_task = outer != nullptr && outer->caller.is_current_task();
  const auto run_with = [&](Team& team, Deque& deque) {
    const ForkScope scope{&owner, team, deque, same_task ? outer->stolen : nullptr,
                          same_task ? Caller::within(outer->caller) : Caller()};
    try {
      run_in(scope, fork, next);
    } catch (const Cancelled&) {
      if (!same_task) scope.caller.note_delivery();
      throw;
    }
  };
  for (const ForkScope* scope = outer; scope != nullptr; scope = scope->outer) {
    if (scope->owner == &owner) return run_with(scope->team, scope->deque);
  }

  Pool& pool = *PoolAccess::pool(owner);
  // A task that was accepted may finish its call, alone if need be.
  if (pool.state() != RunState::running && !pool.is_own_thread()) {
    std::rethrow_exception(pool.rejection("is shut down"));
  }
  const auto outlives_its_pieces = another_ref(pool);
  Team& team = pool.lender().team();
  const DequeSet::Loan loan(team.deques());
  run_with(team, loan.deque());
}

}  // namespace

bool continues_fork(const ThreadPool& pool) noexcept {
  return scope_fits(ForkScope::innermost, pool);
}

bool push_fork(const ThreadPool& pool, Fork& fork, std::size_t next) noexcept {
  const ForkScope* scope = ForkScope::innermost;
  if (!scope_fits(scope, pool)) [[unlikely]] {
    return false;
  }
  push_in(*scope, fork, next);
  return true;
}

bool pop_fork(Fork& fork) noexcept {
  const ForkScope& scope = *fork.scope;
  if (scope.caller.cancelled()) [[unlikely]] {
    return false;
  }
  if (scope.deque.try_pop(fork)) [[likely]] {
    return true;
  }
  keep_pushed(fork);
  return false;
}

void fail_fork(Fork& fork) noexcept { stop_with_current_error(fork); }

void join_fork(Fork& fork) {
  const ForkScope& scope = *fork.scope;
  run_pieces(fork, 0);
  if (!scope.deque.try_pop(fork)) {
    scope.deque.finish_pop(fork);
    scope.team.await_thieves(fork);
  }
  if (fork.error) std::rethrow_exception(std::move(fork.error));
}

void run_fork(ThreadPool& pool, Fork& fork, std::size_t next) {
  if (continues_fork(pool)) return run_in(*ForkScope::innermost, fork, next);
  run_in_new_scope(pool, fork, next);
}

void throw_first_out_of_range(std::intmax_t first) {
  throw_invalid("first", std::to_string(first), "the type of last cannot hold that");
}

}  // namespace crewpool::detail
