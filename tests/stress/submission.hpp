#pragma once

// Submitting a task and settling its future, with every outcome entered in the books.

#include "stress/round.hpp"

namespace crewpool::stress {

enum class Form { execute, submit, try_execute, try_submit, timed_execute, timed_submit };

// A future goes to the actor's tickets.
void submit(Actor& actor, Form form);
void submit_any(Actor& actor);

// Removes one of the actor's tickets, of which it must have some.
Ticket take_ticket(Actor& actor);
void cancel(Ticket& ticket);
// Waits for the result, and checks it against the record.
void collect(Ticket ticket);
// Gets, cancels, shares or drops one of the actor's futures.
void settle_any(Actor& actor);

}  // namespace crewpool::stress
