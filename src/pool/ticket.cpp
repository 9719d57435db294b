#include "pool/ticket.hpp"

#include <functional>
#include <new>

namespace crewpool::detail {

TicketOffice::~TicketOffice() {
  for (const auto& place : shared_)
    delete place.load(relaxed);  // the pool's reference count orders it
}

void TicketOffice::issue(Task& task, std::string_view name, Instant queued_at) noexcept {
  const TaskOps*& ops = TaskAccess::ops(task);
  try {
    const Ticket* shared = queued_at == never ? shared_ticket(*ops, name) : nullptr;
    ops = shared != nullptr ? shared : new Ticket(*ops, name, queued_at);
  } catch (const std::bad_alloc&) {
    // It runs all the same.
  }
}

// Null if another has the place.
const Ticket* TicketOffice::shared_ticket(const TaskOps& ops, std::string_view name) {
  const std::size_t hash =
      std::hash<std::string_view>()(name) + std::hash<const TaskOps*>()(&ops) / sizeof ops;
  Atomic<const Ticket*>& place = shared_[hash % shared_.size()];
  const Ticket* ticket = place.load(acquire);  // pairs with the exchange below
  if (ticket == nullptr) {
    std::unique_ptr<Ticket> first(new Ticket(ops, name, never));
    first->is_shared_ = true;
    return place.compare_exchange_strong(ticket, first.get(), release, relaxed) ? first.release()
                                                                                : nullptr;
  }
  return ticket->original_ == &ops && ticket->name().view() == name ? ticket : nullptr;
}

}  // namespace crewpool::detail
