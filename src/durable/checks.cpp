#include "durable/checks.hpp"

#include <stdexcept>
#include <string>

#include "durable/text.hpp"

namespace crewpool::durable::detail {
namespace {

void check_size(std::string_view what, std::size_t size, std::size_t limit) {
  if (size <= limit) return;
  require(false, joined("a job's ", what, " has ", size, " bytes, and the limit is ", limit));
}

}  // namespace

void require(bool holds, std::string_view complaint) {
  if (!holds) throw std::invalid_argument("crewpool: " + std::string(complaint));
}

void check_name(std::string_view name) {
  require(!name.empty(), "a job's name cannot be empty");
  check_size("name", name.size(), name_limit);
  if (is_printable(name)) return;
  require(false, "a job's name must be UTF-8 with no control character: " + escaped(name));
}

void check_priority(int priority) {
  if (priority >= -priority_limit && priority <= priority_limit) return;
  require(false, joined("a job's priority is ", priority, ", outside ", -priority_limit, " to ",
                        priority_limit));
}

void check_job(const NewJob& job) {
  check_name(job.name);
  check_size("payload", job.payload.size(), payload_limit);
  if (job.unique_key) check_size("unique key", job.unique_key->size(), key_limit);
  check_size("context", job.context.size(), context_limit);
  check_priority(job.priority);
}

Insertion to_insertion(NewJob&& job) {
  NewJob taken = std::move(job);
  Insertion row{std::move(taken.name), std::move(taken.payload), std::move(taken.unique_key),
                std::move(taken.context), taken.priority};
  if (const auto* delay = std::get_if<Duration>(&taken.due)) {
    row.delay = micros(*delay);
  } else if (const Deadline time = std::get<Deadline>(taken.due); time.wall()) {
    row.at = std::chrono::ceil<Micros>(*time.wall());
  } else {
    const SteadyTime now = Steady::now();
    row.delay = micros(std::max(*time.steady(), now) - now);
  }
  return row;
}

}  // namespace crewpool::durable::detail
