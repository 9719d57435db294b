#include "durable/prefetch.hpp"

#include <algorithm>
#include <limits>

namespace crewpool::durable::detail {

std::int64_t weight_of(Steady::duration time) {
  return std::max<std::int64_t>(std::min<Steady::duration>(time, horizon) * slot / horizon, 1);
}

Prefetch::Prefetch(const Registrations& registrations) : registrations_(registrations) {
  for (const auto& [name, registration] : registrations) names_[&registration] = {name};
}

std::int64_t Prefetch::weight(const Registration& registration) const {
  const Name& known = names_.at(&registration);
  // A prefetched job would use up its name's concurrency without running.
  if (known.samples == 0 || registration.options.concurrency != unbounded) return slot;
  // A few samples vouch for only a few jobs.
  return std::max(weight_of(known.mean), slot / (8 * known.samples));
}

void Prefetch::measured(const Registration& registration, Steady::duration time) {
  Name& known = names_.at(&registration);
  known.samples = std::min(known.samples + 1, slot);
  known.mean += (time - known.mean) / std::min<std::int64_t>(known.samples, 64);
}

void Prefetch::forget_times() {
  for (auto& [registration, known] : names_) known.samples = 0;
}

std::vector<ClaimRequest::Name> Prefetch::names(std::int64_t least_weight) const {
  std::vector<ClaimRequest::Name> all;
  all.reserve(names_.size());
  for (const auto& [registration, known] : names_) {
    std::optional<std::int64_t> concurrency;
    if (const std::size_t most = registration->options.concurrency; most != unbounded) {
      concurrency = std::min<std::size_t>(most, std::numeric_limits<int>::max());
    }
    all.push_back(
        {known.name, std::max(weight(*registration), least_weight), concurrency, known.after});
  }
  return all;
}

void Prefetch::advance(const ClaimRequest& request, std::span<const Claimed> claimed) {
  struct Share {
    std::int64_t jobs = 0;
    const Claimed* last = nullptr;
  };
  std::map<std::string_view, Share> shares;
  for (const Claimed& job : claimed) {
    Share& share = shares[job.name];
    share = {share.jobs + 1, &job};
  }
  // Going on from the last claim bends the order a little, so only batches start it.
  constexpr std::int64_t batch = 64;
  std::int64_t spent = 0;
  for (const ClaimRequest::Name& asked : request.names) {
    const Share share = shares[asked.name];
    spent += share.jobs * asked.weight;
    if (share.jobs < (asked.after ? 1 : batch)) continue;
    names_.at(&registrations_.find(asked.name)->second).after = {share.last->priority,
                                                                 share.last->due, share.last->id};
  }
  has_backlog_ = spent >= request.budget && std::ssize(claimed) >= batch;
  if (spent < request.budget) rewind();
}

void Prefetch::rewind() {
  for (auto& [registration, known] : names_) known.after.reset();
}

}  // namespace crewpool::durable::detail
