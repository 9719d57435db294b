#include "stress/ledger.hpp"

#include "stress/verdict.hpp"

namespace crewpool::stress {

Record::Record(Ledger& books) : ledger(books) { ledger.opened.add(); }

Record::~Record() {
  expect(runs <= 1, "no task runs twice");
  expect(runs == 0 || refusals == 0, "a refused task does not run");
  expect(destructions == 1, "each capture is destroyed once");
  expect(errors_seen == errors_thrown, "each error is seen once");
  if (runs + refusals + withdrawals == 0) {
    expect(may_vanish, "no task is lost");
    ledger.vanished.add();
  }
  ledger.closed.add();
}

void Ledger::audit() const {
  expect(closed == opened, "no task or error outlives its pool and its future");
  expect(hook_errors_reported == hook_errors_thrown, "each error of a hook is reported once");
  expect(tasks_ended == tasks_begun, "after_task follows each before_task");
  expect(threads_ended == threads_begun, "on_thread_stop follows each on_thread_start");
}

void Ledger::audit(const PoolStats& stats) const {
  expect(stats.threads + stats.active + stats.queued == 0, "a terminated pool is empty");
  const std::uint64_t fates =
      stats.completed + stats.cancelled + stats.rejected + stats.ran_on_caller + handed_back;
  expect(scheduled > 0 ? submitted <= fates : submitted == fates,
         "the statistics give each task one fate");
  expect(refused <= stats.rejected, "each refusal is counted");
  expect(refused + vanished <= stats.rejected + stats.expired, "each dropped task is counted");
  expect(stats.failed <= threw && threw <= stats.failed + stats.ran_on_caller,
         "each failure is counted");
  expect(stats.failed_thread_starts == failed_thread_starts, "each failed start is counted");
  expect(tasks_begun == 0 || tasks_begun == stats.completed ||
             (scheduled > 0 && tasks_begun < stats.completed),
         "the hooks see each task");
}

}  // namespace crewpool::stress
