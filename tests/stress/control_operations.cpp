// Resizing, pausing, watching and shutting down, while the tasks flow.

#include <memory>
#include <thread>

#include "stress/body.hpp"
#include "stress/round.hpp"
#include "stress/submission.hpp"
#include "stress/verdict.hpp"

namespace crewpool::stress {
namespace {

void resize(Actor& actor) { actor.round.pool().resize(actor.round.draw_limits(actor.random)); }

void prestart(Actor& actor) {
  ThreadPool& pool = actor.round.pool();
  actor.random.one_in(2) ? pool.prestart() : pool.prestart_one();
}

// Whoever pauses must not wait for a task, since it may be the only one left to resume.
void pause_briefly(Actor& actor) {
  actor.round.pool().pause();
  for (std::size_t tasks = actor.random.below(8); tasks > 0; --tasks) {
    submit(actor, Form::try_submit);
  }
  actor.round.pool().resume();
}

// The callback is either called or dropped by another actor's resume or shutdown.
void pause_until_quiet(Actor& actor) {
  auto capture = std::make_shared<int>();
  const std::weak_ptr<int> pending = capture;
  actor.round.pool().pause([capture = std::move(capture)] {});
  if (actor.random.one_in(2)) resize(actor);
  await([&] { return pending.expired(); });
  actor.round.pool().resume();
}

void watch(Actor& actor) {
  const PoolStats stats = actor.round.pool().stats();
  expect(stats.active <= stats.threads && stats.threads <= stats.largest, "the counts agree");
  expect(stats.largest <= Round::most_threads, "max_threads holds");
}

void shut_down(Actor& actor) {
  ThreadPool& pool = actor.round.pool();
  actor.round.ledger.shutdowns.add();
  switch (actor.random.below(3)) {
    case 0:
      pool.shutdown();
      break;
    case 1:
      stop_and_take_back(actor.round, /*runs=*/actor.random.one_in(2));
      break;
    default:
      pool.close();
  }
  const bool terminated = pool.await_termination(actor.random.moment());
  expect(pool.state() >= (terminated ? RunState::terminated : RunState::shutdown),
         "run states only advance");
}

}  // namespace

void add_control_operations(Round& round) {
  round.add(20, resize);
  round.add(10, prestart);
  round.add(10, pause_briefly);
  round.add(10, pause_until_quiet);
  round.add(20, watch);
  round.add(10, [](Actor& actor) { actor.round.pool().wait_idle(); });
  // Lets workers fall asleep and retire.
  round.add(10, [](Actor& actor) { std::this_thread::sleep_for(actor.random.moment()); });
  round.add(1, shut_down);
}

}  // namespace crewpool::stress
