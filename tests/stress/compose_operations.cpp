// Random graphs of futures and coroutines, groups, loops and strands, from outside and on workers.

#include <crewpool/platform/override.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "stress/body.hpp"
#include "stress/round.hpp"
#include "stress/verdict.hpp"

namespace crewpool::stress {
namespace {

// What every future of a graph carries: a sanitizer notices if it is lost or taken twice.
using Parcel = std::unique_ptr<int>;
constexpr int contents = 42;

// A capture that reports to its record. Whether it must run depends on the rest of its graph.
class Probe {
 public:
  enum class Errors { none, counted, uncounted };  // by the pool's statistics

  Probe(Actor& actor, Errors errors)
      : record_(std::make_shared<Record>(actor.round.ledger)),
        round_(&actor.round),
        errors_(actor.random.one_in(16) ? errors : Errors::none),
        dawdles_(actor.random.one_in(16)) {
    record_->context = context();
    record_->withdrawals.add();
    if (actor.may_be_stopped) record_->stop_requests.add();
  }
  Probe(Probe&&) noexcept = default;
  ~Probe() {
    if (record_) record_->note_destruction();
  }

  const std::shared_ptr<Record>& record() const { return record_; }
  void check_context() const { expect(context() == record_->context, "context follows each step"); }

  Parcel operator()(Parcel parcel = std::make_unique<int>(contents)) const {
    record_->runs.add();
    if (is_taking_back()) return parcel;
    check_context();
    if (dawdles_) std::this_thread::yield();
    if (errors_ == Errors::none) return parcel;
    record_->errors_thrown.add();
    if (errors_ == Errors::counted) round_->ledger.threw.add();
    throw TaskError{record_};
  }

 private:
  std::uint64_t context() const {
    const std::uint64_t* value = round_->context.get();
    return value != nullptr ? *value : 0;
  }

  std::shared_ptr<Record> record_;
  Round* round_;
  Errors errors_;
  bool dawdles_;
};

// Signs for a task's error, and lets refusals go. Returns whether `action` ended normally.
template <class Action>
bool attempt(Action action) try {
  action();
  return true;
} catch (const TaskError& error) {
  error.record->errors_seen.add();
  return false;
} catch (const Sabotage&) {
  return false;
} catch (const Rejected&) {
  return false;
} catch (const TimedOut&) {
  return false;
}

// Tasks hold one of these, and may outlive the round's operations.
struct Composer : std::enable_shared_from_this<Composer> {
  static constexpr std::size_t keys = 3;

  Composer(Round& round, Scheduler& timers)
      : pool(round.pool()), scheduler(timers), strands(pool, {.capacity = 16}) {}

  Future<Parcel> source(Actor& actor) {
    if (actor.random.one_in(8)) return ready_future(std::make_unique<int>(contents));
    if (!actor.random.one_in(3)) return pool.submit(Probe(actor, Probe::Errors::counted));
    const std::size_t key = actor.random.below(keys);
    return strands.submit(
        key, [self = shared_from_this(), key, probe = Probe(actor, Probe::Errors::uncounted)] {
          expect(self->inside[key].exchange(1, std::memory_order_relaxed) == 0, "a key runs alone");
          ++self->runs[key];
          self->inside[key].store(0, std::memory_order_relaxed);
          return probe();
        });
  }

  Future<Parcel> graph(Actor& actor, std::size_t depth) {
    if (depth == 0) return source(actor);
    const std::size_t shape = actor.random.below(8);
    const bool stops_its_inputs = shape == 3 || shape == 4;
    const detail::Override stopping(actor.may_be_stopped, actor.may_be_stopped || stops_its_inputs);
    Future<Parcel> input = graph(actor, depth - 1);
    switch (shape) {
      case 0:
        return std::move(input).recover(pool, [](const std::exception_ptr& error) {
          attempt([&] { std::rethrow_exception(error); });
          return std::make_unique<int>(contents);
        });
      case 1:
        return std::move(input).then(
            pool, [self = shared_from_this(), &round = actor.round, random = actor.random.split(),
                   stopped = actor.may_be_stopped](Parcel parcel) {
              Actor step{.round = round, .random = random, .may_be_stopped = stopped};
              Future<Parcel> inner = ready_future(std::move(parcel));
              if (!is_taking_back()) attempt([&] { inner = self->source(step); });
              return inner;
            });
      case 2:
        return when_all(std::move(input), graph(actor, depth / 2)).then(pool, [](auto both) {
          return std::move(std::get<1>(both));
        });
      case 3:
        return when_any(std::move(input), graph(actor, depth / 2)).then(pool, [](auto winner) {
          return std::move(winner.value);
        });
      case 4:
        return std::move(input).with_timeout(scheduler, actor.random.moment());
      case 5:
        return wander(pool, sleep_for(scheduler, actor.random.moment()), std::move(input),
                      Probe(actor, Probe::Errors::none));
      case 6:
        return wander(pool, resume_on(pool), std::move(input), Probe(actor, Probe::Errors::none));
      default:
        return std::move(input).then(pool, Probe(actor, Probe::Errors::counted));
    }
  }

  // It passes no error on: outside the pool, that would go to stderr.
  template <class Pause>
  static Future<Parcel> wander(ThreadPool& pool, Pause pause, Future<Parcel> input, Probe probe) {
    Parcel parcel = std::make_unique<int>(contents);
    try {
      parcel = co_await input;
      probe.check_context();
      co_await pause;
      probe.check_context();
      const auto borrow = [&parcel] { *parcel = contents; };
      co_await pool.submit(borrow);
    } catch (const Cancelled&) {
      throw Cancelled("as its input was");
    } catch (...) {
      attempt([] { throw; });
    }
    co_return probe(std::move(parcel));
  }

  // Calls `wait`, which may be cancelled only if the pool drops tasks.
  template <class Wait>
  void finish(const Round& round, Wait wait) const try {
    attempt(wait);
  } catch (const Cancelled&) {
    expect(pool.state() != RunState::running || round.options().on_rejected,
           "nothing is cancelled without a cause");
  }

  void use_a_graph(Actor& actor) {
    const std::size_t use = actor.random.below(6);
    const detail::Override stopping(actor.may_be_stopped, use == 1 || use == 2);
    Future<Parcel> end = graph(actor, actor.random.below(6));
    switch (use) {
      case 0:
        return;
      case 1:
        end.wait_for(actor.random.moment());
        [[fallthrough]];
      case 2:
        if (actor.random.one_in(2) ? end.cancel() : end.cancel_and_wait()) return;
        [[fallthrough]];
      default:
        expect(*end.get() == contents, "a graph delivers its value");
    }
  }

  void use_a_queue(Actor& actor) {
    CompletionQueue<Parcel> queue;
    std::size_t left = actor.random.below(5);
    for (std::size_t i = 0; i < left; ++i) queue.add(graph(actor, actor.random.below(3)));
    for (; auto next = queue.take(); --left) {
      expect(next->done(), "a completion queue hands out settled futures");
      finish(actor.round, [&] { next->get(); });
    }
    expect(left == 0, "a completion queue hands out every future");
  }

  void use_a_group(Actor& actor) const {
    const detail::Override stopping(actor.may_be_stopped, true);
    std::vector<std::shared_ptr<Record>> records;
    finish(actor.round, [&] {
      TaskGroup group(pool);
      for (std::size_t members = actor.random.below(8); members > 0; --members) {
        Probe probe(actor, Probe::Errors::counted);
        records.push_back(probe.record());
        group.spawn(std::move(probe));
      }
      if (actor.random.one_in(4)) return group.cancel();
      group.wait();
      for (const auto& record : records) expect(record->runs == 1, "a group runs every member");
    });
    for (const auto& record : records)
      expect(record->destructions == 1, "no member outlives its group");
  }

  void use_a_loop(Actor& actor) const {
    std::array<int, 200> room{};  // plain, for ThreadSanitizer
    const std::span visits(room.data(), actor.random.below(room.size()));
    const auto visit = [&](std::span<int> part) {
      parallel_for(pool, part, [](int& count) { ++count; });
    };
    const std::size_t cut = actor.random.below(visits.size() + 1);
    parallel_invoke(pool, [&] { visit(visits.first(cut)); }, [&] { visit(visits.subspan(cut)); });
    expect(std::ranges::count(room, 1) == std::ssize(visits), "a loop visits each element once");
  }

  void offer_to_a_strand(Actor& actor) {
    Probe probe(actor, Probe::Errors::none);
    try {
      const bool admitted = strands.try_execute(actor.random.below(keys), std::move(probe));
      // NOLINTNEXTLINE(bugprone-use-after-move, clang-analyzer-cplusplus.Move): what it checks
      expect(admitted || probe.record() != nullptr, "a body that is turned down is not moved from");
    } catch (const Rejected&) {
      fail("the try_ calls do not throw Rejected");
    }
  }

  void act(Actor& actor) {
    actor.round.ledger.scheduled.add();
    finish(actor.round, [&] {
      const std::size_t choice = actor.random.below(9);
      if (choice == 3) return offer_to_a_strand(actor);
      if (choice == 0) return use_a_queue(actor);
      if (choice == 1) return use_a_group(actor);
      if (choice == 2) return use_a_loop(actor);
      use_a_graph(actor);
    });
  }

  void act_on_a_worker(Actor& actor) {
    actor.round.ledger.scheduled.add();
    finish(actor.round, [&] {
      pool.submit([this, &actor] {
            if (!is_taking_back()) act(actor);
          })
          .get();
    });
  }

  ThreadPool& pool;
  Scheduler& scheduler;  // only for operations, which it outlives
  KeyedExecutor<std::size_t> strands;
  std::array<std::atomic<int>, keys> inside{};
  std::array<std::size_t, keys>
      runs{};  // plain, so that ThreadSanitizer checks what a strand orders
};

}  // namespace

void add_compose_operations(Round& round) {
  const auto scheduler = std::make_shared<Scheduler>(round.pool());
  const auto composer = std::make_shared<Composer>(round, *scheduler);
  round.add(1000, [scheduler, composer](Actor& actor) { composer->act(actor); });
  round.add(500, [scheduler, composer](Actor& actor) { composer->act_on_a_worker(actor); });
}

}  // namespace crewpool::stress
