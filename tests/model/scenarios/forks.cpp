// Fork-join: first one deque, then whole pools. In some executions the system refuses to fence.

#include <crewpool/pool/parallel_for.hpp>
#include <crewpool/pool/parallel_invoke.hpp>

#include <algorithm>
#include <array>
#include <memory>
#include <span>

#include "pool/fork_join/deque.hpp"
#include "pool/fork_join/pieces.hpp"
#include "scenarios/support.hpp"

namespace scenarios {
namespace {

// An owner pushes two private forks and pops them, twice in the same place, while a thief takes
// over. Each piece runs once, and no thief touches a fork that its owner has taken back.
SCENARIO(a_private_fork_goes_to_its_owner_or_to_a_thief_that_takes_over) {
  using detail::Deque;
  using detail::Fork;
  Deque deque;
  deque.share(Deque::Then::hide_later_forks);
  const auto claim = [](Fork& fork) {
    if (fork.cursor.next.exchange(1, relaxed) == 0) fork.run(fork.body, 0, 1);
  };
  const auto fork_around = [&](const auto& first) {
    int runs = 0;
    const auto piece = [&](std::size_t, std::size_t) { ++runs; };
    const auto fork = std::make_unique<Fork>(Fork::Kind::invoke, 1, piece);
    if (!deque.push(*fork)) deque.share(Deque::Then::hide_later_forks);
    first();
    if (deque.try_pop(*fork)) {
      CHECK(fork->seats_taken == 0);
      piece(0, 1);
    } else {
      deque.finish_pop(*fork);
      claim(*fork);
      while (detail::has_thieves(*fork)) model::yield();
    }
    CHECK(runs == 1);
  };
  at_once(
      [&] {
        for (int i = 0; i < 2; ++i) fork_around([&] { fork_around([] { dawdle(20us); }); });
      },
      [&] {
        if (!deque.begin_takeover()) return;
        CHECK(detail::os::fence_all_threads());
        deque.end_takeover();
        while (const auto seat = deque.steal(2, nullptr)) {
          claim(seat->fork);
          detail::remove_thief(seat->fork);
        }
      });
}

// Whether the thief misses a fork, and its owner misses the request.
bool a_fork_stays_hidden(bool thief_fences) {
  detail::Deque deque;
  deque.share(detail::Deque::Then::hide_later_forks);
  const auto piece = [](std::size_t, std::size_t) {};
  detail::Fork fork(detail::Fork::Kind::invoke, 1, piece);
  bool unasked = false;
  at_once([&] { unasked = deque.push(fork); },
          [&] {
            CHECK(deque.begin_takeover());
            if (thief_fences) CHECK(detail::os::fence_all_threads());
            deque.end_takeover();
          });
  return unasked && !deque.has_offer();
}

SCENARIO(a_takeover_finds_a_new_fork_or_its_owner_finds_the_request) {
  CHECK(!a_fork_stays_hidden(true));
}

SCENARIO(a_takeover_needs_its_fence, .fault = "check failed: !a_fork_stays_hidden(false)") {
  CHECK(!a_fork_stays_hidden(false));
}

void maybe_refuse_fences() {
  if (model::choose(4) == 0) model::refuse_fences();
}

// The second piece can only run on another thread.
template <class F>
void have_stolen(ThreadPool& pool, const F& piece) {
  Count stolen;
  parallel_invoke(
      pool, [&] { stolen.await(); },
      [&] {
        stolen.add();
        piece();
      });
}

SCENARIO(an_idle_worker_takes_a_nested_piece_from_an_owner_that_blocks) {
  maybe_refuse_fences();
  int data = 1;
  ThreadPool pool(1 + model::choose(2));
  const auto steal_later = [&] {
    dawdle();
    ++data;
    have_stolen(pool, [&] { ++data; });
  };
  parallel_invoke(pool, steal_later, [] {});
  CHECK(data == 3);
}

SCENARIO(three_pieces_meet_on_their_caller_and_two_workers) {
  maybe_refuse_fences();
  Count arrived;
  ThreadPool pool(2);
  const auto meet = [&] {
    arrived.add();
    arrived.await(3);
  };
  parallel_invoke(pool, meet, [&] { parallel_invoke(pool, meet, meet); });
}

SCENARIO(an_owner_that_waits_takes_what_its_thief_forks) {
  maybe_refuse_fences();
  int data = 0;
  ThreadPool pool(1);
  have_stolen(pool, [&] {
    parallel_invoke(pool, [&] { dawdle(), have_stolen(pool, [&] { ++data; }); }, [] {});
  });
  CHECK(data == 1);
}

SCENARIO(two_callers_share_the_deques_and_a_worker_of_one_pool) {
  maybe_refuse_fences();
  ThreadPool pool(2);
  const auto call_twice = [&] {
    int data = 0;
    parallel_invoke(pool, [&] { dawdle(50us); }, [&] { ++data; });
    have_stolen(pool, [&] { ++data; });
    CHECK(data == 2);
  };
  at_once(call_twice, call_twice);
}

SCENARIO(a_thief_that_leaves_for_a_task_or_a_pause_loses_no_piece) {
  maybe_refuse_fences();
  std::array<int, 18> room{};
  const std::span visits(room.data(), model::choose(2) == 0 ? 4 : room.size());
  Count others;
  Count ran;
  ThreadPool pool(2);
  const auto interrupt = [&] {
    dawdle(100us);
    if (model::choose(2) == 0) {
      pool.pause();
      pool.resume();
    }
    pool.execute([&] { ran.add(); });
  };
  const auto visit = [&](int& count) {
    ++count;
    &count == room.data() ? others.await(static_cast<std::uint32_t>(visits.size() - 1))
                          : others.add();
  };
  const Thread other(interrupt);
  pool.submit([&] { parallel_for(pool, visits, visit); }).get();
  ran.await();
  CHECK(std::ranges::count(visits, 1) == std::ssize(visits));
}

SCENARIO(a_cancelled_loop_ends_only_after_its_thieves) {
  std::array<int, 4> visits{};
  Count begun;
  ThreadPool pool(2);
  auto task = pool.submit([&] {
    parallel_for(pool, visits, [&](int& count) {
      begun.add();
      dawdle(50us);
      ++count;
    });
  });
  begun.await();
  task.cancel_and_wait();
  CHECK(std::ranges::count(visits, 1) == begun.read());
}

SCENARIO(a_stolen_piece_may_destroy_the_pool) {
  auto pool = std::make_unique<ThreadPool>(2);
  have_stolen(*pool, [&] { pool.reset(); });
}

}  // namespace
}  // namespace scenarios
