#include "stress/torrent.hpp"

#include <utility>

#include "stress/body.hpp"
#include "stress/round.hpp"
#include "stress/submission.hpp"
#include "stress/verdict.hpp"

namespace crewpool::stress {
namespace {

constexpr std::size_t batch_size = 512;

class Drop {
 public:
  Drop(Torrent& torrent, std::size_t number) : torrent_(&torrent), number_(number) {}
  Drop(Drop&& other) noexcept
      : torrent_(std::exchange(other.torrent_, nullptr)), number_(other.number_) {}
  ~Drop() {
    if (torrent_ == nullptr) return;
    if (is_taking_back()) torrent_->mark(number_, Torrent::withdrawn);
    torrent_->mark(number_, Torrent::destroyed);
  }

  std::size_t operator()() const {
    torrent_->mark(number_, Torrent::ran);
    return number_;
  }

 private:
  Torrent* torrent_;
  std::size_t number_;
};

// One submitter's way through a torrent.
class Pourer {
 public:
  Pourer(Actor& actor, Torrent& torrent)
      : actor_(actor),
        torrent_(torrent),
        form_(actor.random.pick({Form::execute, Form::submit, Form::timed_execute})) {}

  // False once the pool has refused a task.
  bool pour_batch() {
    bool admitted = true;
    std::uint64_t submitted = 0;
    for (std::size_t left = batch_size; left > 0 && admitted; --left) {
      const std::size_t number = torrent_.make();
      try {
        admitted = submit(number);
      } catch (const Rejected&) {
        admitted = false;
      } catch (const Sabotage&) {  // by the decorator, so the pool does not count it
        torrent_.mark(number, Torrent::refused);
        continue;
      }
      ++submitted;
      if (!admitted) torrent_.mark(number, Torrent::refused);
    }
    actor_.round.ledger.submitted.add(submitted);
    if (!admitted) actor_.round.ledger.refused.add();
    for (auto& [number, future] : futures_) settle(number, future);
    futures_.clear();
    return admitted;
  }

 private:
  bool submit(std::size_t number) {
    ThreadPool& pool = actor_.round.pool();
    Drop drop(torrent_, number);
    if (form_ == Form::timed_execute) {
      return pool.try_execute_for(Duration::never(), std::move(drop));
    }
    if (form_ == Form::execute) {
      pool.execute(std::move(drop));
    } else {
      futures_.emplace_back(number, pool.submit(std::move(drop)));
    }
    return true;
  }

  void settle(std::size_t number, Future<std::size_t>& future) try {
    if (actor_.random.one_in(32) && future.cancel()) {
      return torrent_.mark(number, Torrent::withdrawn);
    }
    expect(future.get() == number, "a future gives its task's value");
  } catch (const Cancelled&) {  // the audit looks for the cause
  }

  Actor& actor_;
  Torrent& torrent_;
  const Form form_;
  std::vector<std::pair<std::size_t, Future<std::size_t>>> futures_;
};

void pour(Actor& actor, std::size_t longest) {
  std::size_t batches = 1 + actor.random.below(longest / batch_size + 1);
  Pourer pourer(actor, actor.round.open_torrent(batches * batch_size));
  while (batches-- > 0 && pourer.pour_batch()) continue;
}

}  // namespace

Torrent::Torrent(Ledger& ledger, std::size_t size) : ledger_(ledger), marks_(size) {}

Torrent::~Torrent() {
  Fates fates;
  for (std::size_t task = 0; task < made_; ++task) {
    const unsigned marks = marks_[task].load(std::memory_order_relaxed);
    const auto count = [marks](Mark mark) { return marks / mark % 16; };
    fates.audit(
        {count(ran), count(destroyed), count(refused), count(withdrawn), /*may_vanish=*/false});
  }
  ledger_.opened.add(made_);
  ledger_.close(fates);
}

void add_torrent_operations(Round& round, std::size_t longest) {
  round.add(6, [longest](Actor& actor) { pour(actor, longest); });
}

}  // namespace crewpool::stress
