// Scheduling, moving and cancelling jobs on the round's pool, and shutting their scheduler down.

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "stress/body.hpp"
#include "stress/round.hpp"
#include "stress/verdict.hpp"

namespace crewpool::stress {
namespace {

using namespace std::chrono_literals;

// A scheduled job has a body, and a record, for each run that it may make.
struct Entry {
  ScheduledFuture<void> future;
  std::vector<std::shared_ptr<Record>> records;
  bool repeats = false;
  bool far_off = false;  // so nobody waits for it
  Count cancels;
  Count moves;
};

Deadline deadline_in(const Scheduler& scheduler, Random& random, std::chrono::microseconds delay) {
  if (random.one_in(4)) return scheduler.wall_now() + delay;
  return scheduler.now() + delay;
}

bool has_come(const Scheduler& scheduler, Deadline time) {
  const Deadline steady = scheduler.now();
  return time.ticks <= (time.clock == steady.clock ? steady : Deadline(scheduler.wall_now())).ticks;
}

// On a worker, this has to run the child itself if no other worker is free.
void wait_for_a_child(Scheduler& scheduler) try {
  scheduler.schedule(20us, [] {}).wait();
} catch (const Rejected&) {
} catch (const Sabotage&) {
}

class Agenda {
 public:
  explicit Agenda(Round& round)
      : round_(round), scheduler_(std::make_unique<Scheduler>(round.pool())) {}

  ~Agenda() {
    scheduler_->set_run_delayed_after_shutdown(false);
    scheduler_.reset();
    for (const auto& entry : entries_) close(*entry);
  }

  void schedule_once(Actor& actor) {
    auto entry = std::make_unique<Entry>();
    entry->far_off = actor.random.one_in(8);
    const auto delay = entry->far_off ? 1h : actor.random.moment() - 50us;
    const Deadline time = deadline_in(*scheduler_, actor.random, delay);
    Body body(actor);
    entry->records.push_back(body.record());
    auto job = [&scheduler = *scheduler_, &moves = entry->moves, &shutdowns = shutdowns_, time,
                has_child = actor.random.one_in(8), body = std::move(body)]() mutable {
      expect(moves + shutdowns > 0 || has_come(scheduler, time), "no job starts early");
      body();
      if (has_child) wait_for_a_child(scheduler);
    };
    add(std::move(entry), [&] { return scheduler_->schedule_at(time, std::move(job)); });
  }

  void schedule_series(Actor& actor) {
    auto entry = std::make_unique<Entry>();
    entry->repeats = true;
    std::vector<Body> bodies;  // plain, so that ThreadSanitizer checks that runs never overlap
    for (std::size_t runs = 1 + actor.random.below(6); runs > 0; --runs) {
      entry->records.push_back(bodies.emplace_back(actor).record());
    }
    auto job = [bodies = std::move(bodies)]() mutable {
      if (bodies.empty()) throw Cancelled("no run is left");
      Body body = std::move(bodies.back());
      bodies.pop_back();
      body();
    };
    Random& random = actor.random;
    const JobOptions options{
        .missed_runs = random.pick({MissedRuns::run_once, MissedRuns::skip, MissedRuns::catch_up}),
        .stop_on_error = random.one_in(2),
        .jitter = random.pick({0us, 30us})};
    const auto period = 100us + random.moment();
    add(std::move(entry), [&] {
      return random.one_in(2) && options.missed_runs != MissedRuns::skip
                 ? scheduler_->schedule_at_fixed_rate(0s, period, std::move(job), options)
                 : scheduler_->schedule_with_fixed_delay(period, period, std::move(job), options);
    });
  }

  void use_a_handle(Actor& actor) {
    Entry* entry = recent_entry(actor.random);
    if (entry == nullptr) return;
    ScheduledFuture<void>& future = entry->future;
    const std::size_t choice = actor.random.below(6);
    if (choice < 2) {
      entry->cancels.add();
      for (const auto& record : entry->records) record->cancel_calls.add();
      const bool settled_it = choice == 0 ? future.cancel() : future.cancel_and_wait();
      expect(settled_it ? future.cancelled() : future.done(), "cancel settles a job");
    } else if (choice < 5) {
      entry->moves.add();
      const bool was_done = future.done();
      const Deadline time = deadline_in(*scheduler_, actor.random, actor.random.moment());
      const bool moved = choice == 2 ? future.run_now() : future.reschedule_at(time);
      expect(!(moved && was_done), "a job that has settled cannot be moved");
    } else if (!entry->far_off) {
      future.wait();  // a lost job hangs here
      expect(entry->repeats || !future.cancelled() || entry->cancels + shutdowns_ > 0 ||
                 round_.pool().state() >= RunState::stop,
             "no job is cancelled without a cause");
      expect(!future.next_due(), "a job that has settled is not due");
    }
  }

  void shut_down(Actor& actor) {
    shutdowns_.add();
    if (actor.random.one_in(3)) {
      stops_.add();
      for (Task& task : scheduler_->shutdown_now())
        take_back(std::move(task), actor.random.one_in(2));
    } else {
      scheduler_->set_run_delayed_after_shutdown(actor.random.one_in(2));
      scheduler_->set_run_periodic_after_shutdown(actor.random.one_in(2));
      scheduler_->shutdown();
    }
    if (!scheduler_->await_termination(actor.random.moment())) return;
    const SchedulerStats stats = scheduler_->stats();
    expect(stats.pending + stats.active == 0, "a terminated scheduler is empty");
  }

 private:
  template <class Schedule>
  void add(std::unique_ptr<Entry> entry, Schedule schedule) {
    round_.ledger.scheduled.add();
    try {
      entry->future = schedule();
      const std::lock_guard lock(mutex_);
      return entries_.push_back(std::move(entry));
    } catch (const Rejected&) {
      expect(scheduler_->state() != RunState::running, "a running scheduler refuses no job");
    } catch (const Sabotage&) {
    }
    for (const auto& record : entry->records) record->refusals.add();
  }

  // Recent, because those are the ones that a call can race with.
  Entry* recent_entry(Random& random) {
    const std::lock_guard lock(mutex_);
    const std::size_t back = 1 + random.below(6);
    return back <= entries_.size() ? entries_[entries_.size() - back].get() : nullptr;
  }

  void close(Entry& entry) const {
    expect(entry.future.done(), "each job settles before its scheduler is gone");
    std::uint64_t runs = 0;
    for (const auto& record : entry.records) {
      expect(record->destructions == 1, "captures are gone before their scheduler is");
      record->stop_requests.add(entry.cancels + stops_ + round_.ledger.stops);
      runs += record->runs;
    }
    const std::uint64_t counted = entry.future.counts().runs;
    expect(counted == runs || (entry.repeats && counted == entry.records.size() + 1),
           "each run of a job is counted");
    try {
      entry.future.get();
      return expect(runs == 1 && !entry.repeats, "only a one-shot job that ran has a value");
    } catch (const TaskError&) {  // on_error has signed for it
    } catch (const Rejected&) {
      expect(round_.pool().state() != RunState::running, "a running pool refuses no job");
    } catch (const Cancelled&) {
    }
    for (const auto& record : entry.records) record->withdrawals.add();
  }

  Round& round_;
  std::unique_ptr<Scheduler> scheduler_;
  Count shutdowns_;
  Count stops_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Entry>> entries_;
};

}  // namespace

void add_schedule_operations(Round& round) {
  const auto agenda = std::make_shared<Agenda>(round);
  round.add(300, [agenda](Actor& actor) { agenda->schedule_once(actor); });
  round.add(100, [agenda](Actor& actor) { agenda->schedule_series(actor); });
  round.add(400, [agenda](Actor& actor) { agenda->use_a_handle(actor); });
  round.add(2, [agenda](Actor& actor) { agenda->shut_down(actor); });
}

}  // namespace crewpool::stress
