// Threads send journeys and series across the parts, which then end with much of that under way.

#include <future>
#include <list>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "stress/journey.hpp"
#include "stress/parts.hpp"
#include "stress/verdict.hpp"

namespace crewpool::stress {
namespace {

using namespace std::chrono_literals;
using Needs = Journey::Needs;

// So that it has a pool to report to, it moves there before it waits.
Future<void> await_on(ThreadPool& pool, Future<void> input, Piece piece) {
  co_await resume_on(pool);
  co_await input;
  piece();
}

Future<void> move_and_run(ThreadPool& pool, Piece piece) {
  co_await resume_on(pool);
  piece();
}

Future<void> sleep_and_run(Scheduler& scheduler, Duration delay, Piece piece) {
  co_await sleep_for(scheduler, delay);
  piece();
}

// One thread's share of a round.
class Sender {
 public:
  Sender(const Parts& parts, std::shared_ptr<Logbook> logbook, Random random)
      : parts_(parts), logbook_(std::move(logbook)), random_(random) {}

  void send_all() {
    SerialExecutor serial(parts_.pool(1));
    if (random_.one_in(2)) start_series();
    for (std::size_t journeys = random_.below(40); journeys > 0; --journeys) send(serial);
  }

  // Once the parts have ended, every future settles with no more help.
  void collect() {
    for (auto& [journey, future] : kept_) {
      try {
        future.get();
      } catch (...) {
        journey->read(std::current_exception());
      }
    }
    if (series_.valid()) series_.wait();
  }

 private:
  Piece piece(Needs needs = Needs::nothing) { return {journey_, needs, random_}; }

  // An async body that waits for a task that `pool` has accepted already.
  auto after_a_task(ThreadPool& pool) {
    return [task = pool.submit([] {}), piece = piece()]() mutable -> Future<void> {
      co_await task;
      piece();
    };
  }

  void send(SerialExecutor& serial) {
    journey_ = std::make_shared<Journey>(logbook_);
    Future<void> last = first_piece();
    for (std::size_t more = random_.below(6); more > 0; --more) {
      last = next_piece(std::move(last), serial);
    }
    if (random_.one_in(8) && (random_.one_in(2) ? last.cancel() : last.cancel_and_wait())) {
      journey_->cancels.add();
    }
    if (random_.one_in(2)) kept_.emplace_back(journey_, std::move(last));
    journey_ = nullptr;
  }

  Future<void> first_piece() {
    if (!random_.one_in(6)) return parts_.any_pool(random_).submit(piece());
    // A job reports its own error at once, so its reader would be the second to see it.
    const auto quietly = [journey = journey_, job = piece(Needs::timer)] {
      try {
        job();
      } catch (const Mishap&) {
        journey->mishaps_seen.add();
      }
    };
    return parts_.scheduler().schedule(random_.moment(), quietly);
  }

  Future<void> next_piece(Future<void> input, SerialExecutor& serial) {
    ThreadPool& pool = parts_.any_pool(random_);
    ThreadPool& other = parts_.any_pool(random_);
    Scheduler& scheduler = parts_.scheduler();
    switch (random_.below(parts_.outlast_their_work() ? 11 : 8)) {
      case 0:
        journey_->timeouts.add();
        return std::move(input).with_timeout(scheduler, 10 * random_.moment());
      case 1:
        return await_on(pool, std::move(input), piece());
      case 2:
        return std::move(input).then(pool, after_a_task(other));
      case 3:
        return std::move(input).then(serial, after_a_task(parts_.pool(1)));
      case 4:  // only one pool's workers block, or the two could wait for each other
        return parts_.pool(0).submit([input = std::move(input), piece = piece()]() mutable {
          input.get();
          piece();
        });
      case 5:
        return shield(std::move(input)).then(pool, piece());
      case 6:
      case 7:
        return std::move(input).then(pool, piece());
      case 8:
        return std::move(input).then(
            pool, [&other, piece = piece(Needs::open_part)] { return other.submit(piece); });
      case 9:
        return std::move(input).then(
            pool, [&other, piece = piece(Needs::open_part)] { return move_and_run(other, piece); });
      default:
        return std::move(input).then(
            pool, [&scheduler, delay = random_.moment(), piece = piece(Needs::sleep)] {
              return sleep_and_run(scheduler, delay, piece);
            });
    }
  }

  // Each run is a journey. The series goes on past their errors, so the wait for it ends.
  void start_series() {
    const auto runs = std::make_shared<Count>();
    ThreadPool* other = parts_.outlast_their_work() ? &parts_.any_pool(random_) : nullptr;
    const auto run = [runs, other, logbook = logbook_, random = random_.split(),
                      in_a_run = false]() mutable -> Future<void> {
      expect(!std::exchange(in_a_run, true), "the runs of a series do not overlap");
      const auto journey = std::make_shared<Journey>(logbook);
      const detail::OnExit ends{[&] { in_a_run = false; }};
      const Piece first(journey, Needs::nothing, random);
      const Piece second(journey, Needs::open_part, random);
      runs->add();
      first();
      if (other != nullptr) co_await other->submit([] {});
      second();
    };
    series_ = parts_.scheduler().schedule_at_fixed_rate(0s, random_.moment(), run);
    await([&, wanted = random_.below(4)] { return *runs >= wanted; });
  }

  const Parts& parts_;
  const std::shared_ptr<Logbook> logbook_;
  Random random_;
  std::shared_ptr<Journey> journey_;  // the one that it is putting together
  std::vector<std::pair<std::shared_ptr<Journey>, Future<void>>> kept_;
  ScheduledFuture<void> series_;
};

void play(Random random, const std::shared_ptr<Logbook>& logbook) {
  Parts parts(random.split(), logbook);
  std::list<Sender> senders;
  {
    std::vector<std::jthread> threads(1 + random.below(3));
    for (std::jthread& thread : threads) {
      thread =
          std::jthread(&Sender::send_all, &senders.emplace_back(parts, logbook, random.split()));
    }
  }
  parts.end();
  for (Sender& sender : senders) sender.collect();
  parts.destroy();
}

}  // namespace

PieceFates play_journeys(std::uint64_t seed) {
  using enum Logbook::Ending;
  Random random(seed);
  std::promise<PieceFates> verdict;
  std::future<PieceFates> fates = verdict.get_future();
  const Logbook::Ending ending = random.pick({one_by_one, one_by_one, together, by_force});
  play(random, std::make_shared<Logbook>(ending, std::move(verdict)));
  return fates.get();  // a capture or a future that has leaked hangs here
}

}  // namespace crewpool::stress
