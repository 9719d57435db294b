#include "stress/ledger.hpp"

#include "stress/verdict.hpp"

namespace crewpool::stress {

Record::Record(Ledger& books) : ledger(books) { ledger.opened.add(); }

Record::~Record() {
  expect(errors_seen <= errors_thrown, "no error is seen twice");
  expect(errors_seen == errors_thrown || stop_requests > 0, "each error is seen");
  Fates fate;
  fate.audit({runs, destructions, refusals, withdrawals, may_vanish});
  ledger.close(fate);
}

void Record::note_destruction() {
  stop_requests.add(ledger.stops);
  destructions.add();
}

void Fates::audit(const History& task) {
  expect(task.runs <= 1, "no task runs twice");
  expect(task.runs == 0 || task.refusals == 0, "a refused task does not run");
  expect(task.destructions == 1, "each capture is destroyed once");
  if (task.runs > 0) {
    ++ran;
  } else if (task.refusals > 0) {
    ++refused;
  } else if (task.withdrawals > 0) {
    ++withdrawn;
  } else {
    expect(task.may_vanish, "no task is lost");
    ++vanished;
  }
}

Fates& Fates::operator+=(const Fates& more) {
  return *this = {ran + more.ran, refused + more.refused, withdrawn + more.withdrawn,
                  vanished + more.vanished};
}

void Ledger::close(const Fates& tasks) {
  closed.ran.add(tasks.ran);
  closed.refused.add(tasks.refused);
  closed.withdrawn.add(tasks.withdrawn);
  closed.vanished.add(tasks.vanished);
}

void Ledger::audit() const {
  expect(fates().total() == opened, "no task or error outlives its pool and its future");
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
  expect(refused + closed.vanished <= stats.rejected + stats.expired,
         "each dropped task is counted");
  expect(stats.failed <= threw && threw <= stats.failed + stats.ran_on_caller,
         "each failure is counted");
  expect(stats.failed_thread_starts == failed_thread_starts, "each failed start is counted");
  expect(tasks_begun == 0 || tasks_begun == stats.completed ||
             (scheduled > 0 && tasks_begun < stats.completed),
         "the hooks see each task");
}

}  // namespace crewpool::stress
