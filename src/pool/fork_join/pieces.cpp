#include "pool/fork_join/pieces.hpp"

#include <crewpool/task/errors.hpp>

#include <algorithm>
#include <new>

#include "platform/os.hpp"
#include "platform/spin.hpp"
#include "pool/fork_join/chunk_size.hpp"
#include "pool/fork_join/scope.hpp"
#include "pool/fork_join/team.hpp"
#include "pool/pool.hpp"
#include "pool/worker_lender.hpp"

namespace crewpool::detail {
namespace {

// Fork::state: three flags, below the count of thieves.
namespace fork_state {
constexpr std::uint32_t stopped = 1;       // by an error or a cancellation; never cleared
constexpr std::uint32_t exhausted = 2;     // a thief found nothing to claim; never cleared
constexpr std::uint32_t owner_sleeps = 4;  // cleared by whoever wakes it early
constexpr std::uint32_t one_thief = 8;
}  // namespace fork_state

// False if the caller must claim no more, from any cursor.
template <class MayGoOn>
bool run_from(Fork& fork, PieceCursor& cursor, ChunkSize& chunks, MayGoOn may_go_on) {
  for (std::size_t begin = cursor.next.load(relaxed); begin < cursor.end;) {
    if (!may_go_on()) return false;
    const std::size_t end = chunks.end_of(begin, cursor.end);
    if (!cursor.next.compare_exchange_weak(begin, end, relaxed)) continue;
    fork.run(fork.body, begin, end);
    chunks.ran(end - begin);
    begin = cursor.next.load(relaxed);
  }
  return true;
}

// The owner began first, and so is first to end its stripe. To take the last of a thief's would
// move that data to this core, and back in the next loop, which takes longer than the thief needs.
// True if they have left nothing unclaimed.
bool let_thieves_finish(const Fork& fork) noexcept {
  std::uint32_t state = 0;
  poll_eagerly([&] { return (state = fork.state.load(relaxed)) < fork_state::one_thief; });
  return (state & fork_state::exhausted) != 0;
}

}  // namespace

Stripes::Stripes(std::size_t pieces, std::size_t width) noexcept
    : count(std::min({width, most, pieces})), share(pieces / width) {
  const std::size_t size = pieces / count;
  for (std::size_t i = 0; i < count; ++i) {
    ::new (&parts[i]) Stripe{{{i * size}, i + 1 < count ? (i + 1) * size : pieces}};
  }
}

std::size_t free_seats(const Fork& fork, std::size_t width) noexcept {
  using namespace fork_state;
  if (fork.state.load(relaxed) & (stopped | exhausted)) return 0;
  const std::size_t threads =
      std::min<std::size_t>(fork.kind == Fork::Kind::loop ? width : SIZE_MAX, UINT16_MAX);
  const std::size_t seats = threads - std::min<std::size_t>(fork.seats_taken + 1U, threads);
  if (fork.stripes != nullptr) return seats;  // to read their cursors would slow those who claim
  return std::min(seats, fork.cursor.end - fork.cursor.next.load(relaxed));
}

void add_thief(Fork& fork) noexcept {
  // All of these are in the owner's cache, and the thief would miss them one after another.
  __builtin_prefetch(fork.body);
  __builtin_prefetch(fork.scope);
  __builtin_prefetch(static_cast<const void*>(&fork.scope->outer));
  if (const Stripes* stripes = fork.stripes) {
    __builtin_prefetch(stripes);
    prefetch_to_write(&stripes->parts[(fork.seats_taken + 1U) % Stripes::most]);
  }
  fork.state.fetch_add(fork_state::one_thief, relaxed);  // the deque's lock shows it to the owner
}

bool run_pieces(Fork& fork, std::size_t seat, const WorkerLender* lender) noexcept try {
  bool left_early = false;
  const auto may_go_on = [&] {
    if (fork.state.load(relaxed) & fork_state::stopped) return false;
    fork.scope->caller.throw_if_cancelled();
    left_early = lender != nullptr && lender->needs_worker_back();
    return !left_early;
  };
  if (Stripes* stripes = fork.stripes) {
    ChunkSize chunks(stripes->share);
    for (std::size_t i = 0; i < stripes->count; ++i) {
      if (i == 1 && seat == 0 && let_thieves_finish(fork)) break;
      if (!run_from(fork, stripes->parts[(seat + i) % stripes->count], chunks, may_go_on)) break;
    }

  } else {
    ChunkSize one_by_one(/*share=*/1);
    run_from(fork, fork.cursor, one_by_one, may_go_on);
  }
  return !left_early;
} catch (...) {
  stop_with_current_error(fork);
  return true;
}

void stop_with_current_error(Fork& fork) noexcept {
  // Relaxed: only the owner reads the error, after remove_thief().
  if ((fork.state.fetch_or(fork_state::stopped, relaxed) & fork_state::stopped) == 0) {
    fork.error = caught();
    return;
  }
  if (fork.scope->caller.cancelled()) return;  // what it throws is then part of stopping
  try {
    std::rethrow_exception(caught());
  } catch (const UnaskedCancellation&) {
    fork.scope->team.pool().errors()->report(caught());
  } catch (const Cancelled&) {
    // Not an error.
  } catch (...) {
    fork.scope->team.pool().errors()->report(caught());
  }
}

void remove_thief(Fork& fork, bool left_early) noexcept {
  using namespace fork_state;
  // Next to the other write, or the owner's polling would take the line back between them.
  if (!left_early) fork.state.fetch_or(exhausted, relaxed);
  const os::Word* address = &fork.state;
  const std::uint32_t before = fork.state.fetch_sub(one_thief, release);  // see has_thieves()
  if ((before & owner_sleeps) && before < 2 * one_thief) os::wake(address);
}

bool has_thieves(const Fork& fork) noexcept {
  return fork.state.load(acquire) >= fork_state::one_thief;  // pairs with remove_thief()
}

// Relaxed: a thread that shares sees the flag through DequeSet::take_over(), and a thief that
// leaves writes the same word.
void prepare_to_sleep(Fork& fork) noexcept {
  fork.state.fetch_or(fork_state::owner_sleeps, relaxed);
}

void sleep_on(Fork& fork) noexcept {
  using namespace fork_state;
  for (std::uint32_t state = fork.state.load(relaxed); (state & owner_sleeps) && state >= one_thief;
       state = fork.state.load(relaxed)) {
    os::wait(fork.state, state, never);
  }
}

void wake_owners_above(const ForkScope& scope) noexcept {
  using namespace fork_state;
  for (Fork* fork = scope.stolen; fork != nullptr; fork = fork->scope->stolen) {
    if ((fork->state.load(relaxed) & owner_sleeps) == 0) continue;
    if (fork->state.fetch_and(~owner_sleeps, relaxed) & owner_sleeps) os::wake(&fork->state);
  }
}

}  // namespace crewpool::detail
