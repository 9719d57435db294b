#include "stress/body.hpp"

#include <thread>
#include <utility>

#include "stress/submission.hpp"
#include "stress/verdict.hpp"

namespace crewpool::stress {
namespace {

constexpr std::size_t deepest = 3;

thread_local int wrappers_entered = 0;  // since the last body began
thread_local bool taking_back = false;

std::uint64_t context_of(const Round& round) {
  const std::uint64_t* value = round.context.get();
  return value != nullptr ? *value : 0;
}

}  // namespace

Body::Body(Actor& submitter)
    : record_(std::make_shared<Record>(submitter.round.ledger)),
      round_(&submitter.round),
      random_(submitter.random.split()),
      depth_(submitter.depth + 1) {
  record_->parent = submitter.task;
  record_->context = context_of(*round_);
}

Body::~Body() {
  if (!record_) return;
  if (taking_back) record_->withdrawals.add();
  record_->note_destruction();
}

const Record* Body::operator()() {
  record_->runs.add();
  record_->written_by_run = true;
  expect(std::exchange(wrappers_entered, 0) == (round_->options().decorator ? 1 : 0),
         "a task is decorated once");
  if (taking_back) return record_.get();  // outside any pool, so its errors would go to stderr
  expect(context_of(*round_) == record_->context, "a task sees its submitter's context");

  if (random_.one_in(64)) std::this_thread::yield();
  if (depth_ < deepest && random_.one_in(16)) {
    Actor parent{*round_, random_.split(), depth_, record_};
    for (std::size_t children = 1 + random_.below(3); children > 0; --children) submit_any(parent);
    while (!parent.tickets.empty()) settle_any(parent);
  }
  if (random_.one_in(64)) {
    record_->errors_thrown.add();
    round_->ledger.threw.add();
    throw TaskError{record_};
  }
  return record_.get();
}

const Record* LargeBody::operator()(const std::stop_token& token) {
  const std::stop_callback races_with_cancel(token, [] { std::this_thread::yield(); });
  return body();
}

Task decorated(Task task) {
  return [task = std::move(task)]() mutable {
    struct Entered {
      Entered() { ++wrappers_entered; }
      ~Entered() { wrappers_entered = 0; }  // a body that was cancelled has not
    } const entered;
    task();
  };
}

void take_back(Task task, bool runs) {
  const bool before = std::exchange(taking_back, true);
  if (runs) task();
  task = Task();
  taking_back = before;
}

bool is_taking_back() { return taking_back; }

void stop_and_take_back(Round& round, bool runs) {
  round.ledger.shutdowns.add();
  round.ledger.stops.add();
  std::vector<Task> tasks = round.pool().shutdown_now();
  round.ledger.handed_back.add(tasks.size());
  for (Task& task : tasks) take_back(std::move(task), runs);
}

}  // namespace crewpool::stress
