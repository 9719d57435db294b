#include "stress/submission.hpp"

#include <optional>
#include <utility>

#include "stress/body.hpp"
#include "stress/verdict.hpp"

namespace crewpool::stress {
namespace {

TaskOptions draw_task_options(Actor& actor) {
  TaskOptions how;
  if (actor.round.options().queue) how.priority = static_cast<int>(actor.random.below(3)) - 1;
  if (actor.random.one_in(32)) how.queue_deadline = actor.random.moment();
  return how;
}

// False if one of the `try_` calls said no.
template <class F>
bool call(Actor& actor, Form form, F& body, const TaskOptions& how) {
  ThreadPool& pool = actor.round.pool();
  std::shared_ptr<Record> record = body.record();
  const auto keep = [&](std::optional<Future<const Record*>> future) {
    if (future) actor.tickets.push_back({std::move(*future), std::move(record)});
    return future.has_value();
  };
  switch (form) {
    case Form::execute:
      pool.execute(std::move(body), how);
      return true;
    case Form::submit:
      return keep(pool.submit(std::move(body), how));
    case Form::try_execute:
      return pool.try_execute(std::move(body), how);
    case Form::try_submit:
      return keep(pool.try_submit(std::move(body), how));
    case Form::timed_execute:
      return pool.try_execute_for(actor.random.moment(), std::move(body), how);
    case Form::timed_submit:
      return keep(pool.try_submit_for(actor.random.moment(), std::move(body), how));
  }
  return false;
}

template <class F>
void submit_body(Actor& actor, Form form, F body) {
  Ledger& ledger = actor.round.ledger;
  const std::shared_ptr<Record> record = body.record();
  const TaskOptions how = draw_task_options(actor);
  const WhenFull policy = actor.round.options().when_full;
  record->may_vanish = policy == WhenFull::discard || policy == WhenFull::discard_oldest ||
                       how.queue_deadline != Duration::never();
  bool admitted = false;
  try {
    admitted = call(actor, form, body, how);
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.Move): that is what it checks
    expect(admitted || body.record() != nullptr, "a body that is turned down is not moved from");
  } catch (const Rejected&) {
    expect(form == Form::execute || form == Form::submit, "the try_ calls do not throw Rejected");
  } catch (const Sabotage&) {
    return record->refusals.add();  // by the decorator, so the pool does not count it
  }
  ledger.submitted.add();
  if (admitted) return;
  record->refusals.add();
  ledger.refused.add();
}

void note_cancellation(Record& record) {
  record.stop_requests.add();
  record.withdrawals.add();
}

template <class AnyFuture>
void check_result(AnyFuture& future, Record& record) {
  try {
    expect(future.get() == &record && record.written_by_run, "a future gives its task's value");
    expect(record.destructions == 1, "captures are gone before the value is reported");
  } catch (const TaskError& error) {
    expect(error.record.get() == &record, "a future gives its task's error");
    expect(record.destructions == 1, "captures are gone before the error is reported");
    record.errors_seen.add();
  } catch (const Rejected&) {
    expect(record.may_vanish, "only a policy or a deadline drops an admitted task");
    record.refusals.add();
  } catch (const Cancelled&) {
    if (record.parent && record.parent->may_be_cancelled()) note_cancellation(record);
    expect(record.withdrawals > 0, "no future is cancelled without a cause");
  }
  expect(future.done(), "a future that was read has settled");
}

}  // namespace

void submit(Actor& actor, Form form) {
  if (actor.random.one_in(4)) return submit_body(actor, form, LargeBody{Body(actor)});
  submit_body(actor, form, Body(actor));
}

void submit_any(Actor& actor) {
  submit(actor, actor.random.pick({Form::execute, Form::submit, Form::try_execute, Form::try_submit,
                                   Form::timed_execute, Form::timed_submit}));
}

Ticket take_ticket(Actor& actor) {
  std::swap(actor.tickets[actor.random.below(actor.tickets.size())], actor.tickets.back());
  Ticket ticket = std::move(actor.tickets.back());
  actor.tickets.pop_back();
  return ticket;
}

void cancel(Ticket& ticket) {
  ticket.record->cancel_calls.add();
  if (!ticket.future.cancel()) return expect(ticket.future.done(), "cancel fails only if settled");
  expect(ticket.future.cancelled(), "a future that was cancelled says so");
  note_cancellation(*ticket.record);
}

void collect(Ticket ticket) { check_result(ticket.future, *ticket.record); }

void settle_any(Actor& actor) {
  Ticket ticket = take_ticket(actor);
  switch (actor.random.below(8)) {
    case 0:
      return;  // an error now goes to on_error
    case 1:
      cancel(ticket);
      break;
    case 2:
      ticket.record->cancel_calls.add();
      if (ticket.future.cancel_and_wait()) note_cancellation(*ticket.record);
      expect(ticket.record->destructions == 1, "captures are gone after cancel_and_wait");
      break;
    case 3:
      if (!ticket.future.wait_for(actor.random.moment())) cancel(ticket);
      break;
    case 4: {
      const SharedFuture<const Record*> shared = ticket.future.share();
      return check_result(shared, *ticket.record);
    }
    default:
      break;
  }
  collect(std::move(ticket));
}

}  // namespace crewpool::stress
