#include "pool/fork_join/team.hpp"

#include <crewpool/platform/override.hpp>

#include <algorithm>
#include <new>
#include <thread>

#include "platform/float_mode.hpp"
#include "platform/spin.hpp"
#include "pool/fork_join/pieces.hpp"
#include "pool/fork_join/scope.hpp"
#include "pool/fork_join/steal_payoff.hpp"
#include "pool/pool.hpp"
#include "pool/worker_lender.hpp"

namespace crewpool::detail {
namespace {

// Team::thieves_: a flag for each urgency of a call that is yet to be answered, the count of
// workers that steal, and how many of those are searching.
namespace thief_count {
constexpr std::uint64_t called(Urgency urgency) { return 1U << std::to_underlying(urgency); }
constexpr std::uint64_t one_thief = 4;
constexpr std::uint64_t one_searcher = 1ULL << 32U;
constexpr std::uint64_t thieves(std::uint64_t word) { return word % one_searcher / one_thief; }
constexpr std::uint64_t searchers(std::uint64_t word) { return word / one_searcher; }
}  // namespace thief_count

// About what a sleep and a wake-up take.
constexpr std::chrono::microseconds usual_patience{25};

// Polls for `found`, and meanwhile gets owners to share. It follows poll_eagerly().
template <class Found>
bool keep_looking(DequeSet& deques, Instant since, std::chrono::nanoseconds patience, Found found) {
  constexpr std::chrono::microseconds time_to_answer{5};
  Instant take_over_at = never;
  for (Instant time = since; time - since < patience; time = now()) {
    if (!deques.ask()) {
      take_over_at = never;
    } else if (time >= take_over_at) {
      deques.take_over();
      take_over_at = never;
    } else {
      take_over_at = std::min(take_over_at, time + time_to_answer);
    }
    if (found() || spin_briefly(found)) return true;
    std::this_thread::yield();
  }
  return false;
}

// Returns as run_pieces() does. The caller must then call remove_thief().
bool run_stolen(const Seat& seat, Deque& own, const WorkerLender* lender) noexcept {
  const ForkScope& theirs = *seat.fork.scope;
  const FloatModeScope float_mode(seat.fork.float_mode);
  const Caller::StandIn stand_in(theirs.caller);
  const ForkScope scope{theirs.owner, theirs.team, own, &seat.fork, Caller::within(theirs.caller)};
  const Override innermost(ForkScope::innermost, &scope);
  if (run_pieces(seat.fork, seat.number, lender)) return true;
  seat.victim.give_back(seat);
  return false;
}

}  // namespace

// One worker, from answering a call until it goes back to its pool. It counts as searching whenever
// it has no seat.
class Team::Thief {
 public:
  explicit Thief(Team& team) noexcept : team_(team), pool_(team.pool_.lender()) {}

  void work(Deque& own) noexcept {
    do {
      if (!find_offer()) return;
      prefetch_to_write(&team_.thieves_);
      const std::optional<Seat> seat = team_.deques_.steal(team_.width(), nullptr);
      if (!seat) continue;
      run(*seat, own);
      if (const auto pace = payoff_.pace_to_beat(seat->victim)) {
        payoff_.tried(stand_by(seat->victim, *pace));
      }
    } while (!is_surplus());
  }

  void go_idle() noexcept {
    if (std::exchange(busy_, false)) pool_.end_stealing();
  }

 private:
  bool is_surplus() const noexcept {
    return thief_count::thieves(team_.thieves_.load(relaxed)) >= team_.width();
  }

  bool find_offer() noexcept {
    const auto stirs = [this] { return team_.deques_.has_offer() || pool_.needs_worker_back(); };
    if (!poll_eagerly(stirs)) {
      go_idle();
      const Instant start = now();
      const bool found = keep_looking(team_.deques_, start, patience(start), stirs);
      if (!found) {
        team_.ran_dry_at_.store(start, relaxed);
        return false;
      }
      working_since_ = now();
    }
    if (pool_.needs_worker_back()) return false;
    busy_ = busy_ || pool_.begin_stealing();
    return busy_;
  }

  // Only watches, for as long as `victim` keeps up `pace` alone and nobody else forks. It looks
  // seldom, to leave that thread its cache lines. Returns whether it ever kept up.
  bool stand_by(const Deque& victim, std::chrono::nanoseconds pace) noexcept {
    constexpr std::uint32_t calls_a_look = 6;
    constexpr std::chrono::microseconds shortest_look{20};
    constexpr int most_looks = 256;  // by then the pace is out of date
    const auto is_needed = [this] { return pool_.needs_worker_back(); };
    go_idle();
    int looks = 0;
    for (; looks < most_looks && spinning_can_help(); ++looks, std::this_thread::yield()) {
      const std::uint32_t before = victim.calls();
      const auto span = std::max<std::chrono::nanoseconds>(calls_a_look * pace, shortest_look);
      for (const Instant until = now() + span; now() < until;) {
        if (spin_briefly(is_needed, 8)) return looks > 0;
      }
      const bool keeps_up = (victim.calls() - before) * pace >= span;
      if (!keeps_up || team_.deques_.has_forks_besides(victim)) break;
    }
    return looks > 0;
  }

  // Loops that follow each other closely are over before a sleeper could join them. So a thief that
  // has just missed one stays for the next, though never for long beside the work that it has done.
  std::chrono::nanoseconds patience(Instant time) const noexcept {
    if (!missed_a_loop_) return usual_patience;
    return std::clamp<std::chrono::nanoseconds>(32 * (time - working_since_), usual_patience,
                                                longest_patience);
  }

  void run(const Seat& seat, Deque& own) noexcept {
    const bool may_run = pool_.begin_piece();
    if (!may_run) seat.victim.give_back(seat);
    team_.thieves_.fetch_sub(thief_count::one_searcher, relaxed);
    team_.call_thief();
    const bool left_early = !may_run || !run_stolen(seat, own, &pool_);
    // Before the owner can go on, so that its next fork wakes nobody.
    team_.thieves_.fetch_add(thief_count::one_searcher, relaxed);
    WorkerLender::end_piece();
    remove_thief(seat.fork, left_early);
  }

  static constexpr std::chrono::milliseconds longest_patience{1};

  Team& team_;
  WorkerLender& pool_;
  StealPayoff payoff_;
  bool busy_ = false;  // as the pool counts it
  Instant working_since_ = now();
  const bool missed_a_loop_ = team_.ran_dry_at_.load(relaxed) > working_since_ - longest_patience;
};

[[gnu::noinline]] void Team::share(const ForkScope& scope) noexcept {
  scope.deque.share(deques_.after_sharing());
  wake_owners_above(scope);
  call_thief();
}

void Team::call_thief() noexcept {
  using namespace thief_count;
  const std::uint64_t word = thieves_.load(relaxed);
  if (searchers(word) > 0) return;
  const Urgency urgency = thieves(word) + 1 < width() ? Urgency::now : Urgency::later;
  if ((word & called(urgency)) || (thieves_.fetch_or(called(urgency), relaxed) & called(urgency))) {
    return;
  }
  if (!pool_.lender().call_thief(urgency)) thieves_.fetch_and(~called(urgency), relaxed);
}

void Team::steal(Urgency call) noexcept {
  using namespace thief_count;
  thieves_.fetch_add(one_thief + one_searcher - called(call), relaxed);
  bool has_memory = true;
  try {
    const DequeSet::Loan loan(deques_);
    Thief thief(*this);
    thief.work(loan.deque());
    thief.go_idle();
  } catch (const std::bad_alloc&) {
    has_memory = false;  // the owners run their own pieces, and their next share calls again
  }
  if (searchers(thieves_.fetch_sub(one_thief + one_searcher, relaxed)) > 1) return;
  deques_.take_over();
  if (has_memory && deques_.has_offer()) call_thief();
}

void Team::await_thieves(Fork& fork) noexcept {
  std::optional<Seat> seat;
  const auto stirs = [&] {
    if (!has_thieves(fork)) return true;
    if (const auto found = deques_.steal(width(), &fork)) seat.emplace(*found);
    return seat.has_value();
  };
  while (has_thieves(fork)) {
    if (!poll_eagerly(stirs) && !keep_looking(deques_, now(), usual_patience, stirs)) {
      Caller::before_waiting();
      prepare_to_sleep(fork);
      deques_.take_over();
      if (!stirs()) sleep_on(fork);
    }
    if (!seat) continue;
    run_stolen(*seat, fork.scope->deque, nullptr);
    remove_thief(seat->fork);
    seat.reset();
  }
}

}  // namespace crewpool::detail
