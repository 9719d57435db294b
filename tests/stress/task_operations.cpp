// Submitting, cancelling and waiting.

#include "stress/round.hpp"
#include "stress/submission.hpp"

namespace crewpool::stress {
namespace {

void settle_one(Actor& actor) {
  if (!actor.tickets.empty()) settle_any(actor);
}

// Long enough to cross the queue's blocks.
void flood(Actor& actor) {
  const Form form = actor.random.pick({Form::execute, Form::submit});
  for (std::size_t tasks = actor.random.below(1500); tasks > 0; --tasks) submit(actor, form);
}

// Leaves enough tombstones to set off a sweep, with live tasks between them.
void cancel_in_bulk(Actor& actor) {
  actor.round.pool().pause();
  for (std::size_t tasks = actor.random.below(3000); tasks > 0; --tasks) {
    const std::size_t before = actor.tickets.size();
    submit(actor, Form::try_submit);
    if (actor.tickets.size() == before) break;
    if (actor.random.one_in(16)) continue;
    cancel(actor.tickets.back());
    actor.tickets.pop_back();
  }
  actor.round.pool().resume();
}

}  // namespace

void add_task_operations(Round& round) {
  round.add(500, submit_any);
  round.add(300, settle_one);
  round.add(4, flood);
  round.add(4, cancel_in_bulk);
}

}  // namespace crewpool::stress
