#include <crewpool/prometheus.hpp>

#include <algorithm>
#include <mutex>
#include <string>

#include "observe/readings.hpp"
#include "observe/text.hpp"
#include "prometheus/families.hpp"
#include "schedule/timetable.hpp"
#include "task/require.hpp"

namespace crewpool {
namespace detail {

template <class Subject>
static bool has_ended(Subject& subject) {
  if constexpr (requires { subject.inherited(); }) return subject.disowned() || subject.inherited();
  if constexpr (std::same_as<Subject, FlowSource>) return subject.disowned();
  return false;
}

// The subjects of one kind, each under a label of its own. Thread-safe.
//
// Letting go of the last reference to one destroys the user's callbacks. So they are only ever held
// by the caller of members(), outside the lock.
template <class Subject>
class Roster {  // NOLINT(misc-use-internal-linkage): a type with linkage holds one
 public:
  struct Member {
    std::string label;
    std::shared_ptr<Subject> subject;
  };

  void add(std::string_view given_name, const std::shared_ptr<Subject>& subject) {
    members();  // frees the labels of those that are gone
    const std::string name = as_utf8(given_name);
    const std::lock_guard lock(mutex_);
    if (std::ranges::any_of(entries_, is(subject))) return;
    std::string label = name;
    for (int number = 2; is_taken(label); ++number) label = name + '#' + std::to_string(number);
    entries_.push_back({std::move(label), subject});
  }

  std::vector<Member> members() {
    std::vector<Member> held;
    std::vector<Member> alive;
    const std::lock_guard lock(mutex_);
    held.reserve(entries_.size());
    for (const Entry& entry : entries_) {
      held.push_back({entry.label, nullptr});
      held.back().subject = entry.subject.lock();
    }
    std::ranges::copy_if(held, std::back_inserter(alive), [](const Member& member) {
      return member.subject && !has_ended(*member.subject);
    });
    std::vector<Entry> kept;
    kept.reserve(alive.size());
    for (const Member& member : alive) kept.push_back({member.label, member.subject});
    entries_ = std::move(kept);
    return alive;
  }

 private:
  struct Entry {
    std::string label;
    std::weak_ptr<Subject> subject;
  };

  static auto is(const std::shared_ptr<Subject>& subject) {
    return [&subject](const Entry& entry) {
      return !entry.subject.owner_before(subject) && !subject.owner_before(entry.subject);
    };
  }

  bool is_taken(const std::string& label) const {
    return std::ranges::contains(entries_, label, &Entry::label);
  }

  std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace detail

struct PrometheusCollector::Sources {
  detail::Roster<detail::Pool> pools;
  detail::Roster<detail::Timetable> schedulers;
  detail::Roster<detail::FlowSource> flows;
  detail::Roster<RetryCounter> retries;
};

PrometheusCollector::PrometheusCollector() : sources_(std::make_unique<Sources>()) {}
PrometheusCollector::~PrometheusCollector() = default;

void PrometheusCollector::add(const ThreadPool& pool) {
  sources_->pools.add(pool.name(), detail::PoolAccess::pool(pool));
}

void PrometheusCollector::add(const Scheduler& scheduler) {
  const auto& timetable = detail::SchedulerAccess::timetable(scheduler);
  timetable->refuse_if_inherited();
  sources_->schedulers.add(timetable->name(), timetable);
  sources_->pools.add(timetable->pool().name(), timetable->pool().shared_from_this());
}

void PrometheusCollector::add(std::string_view name, const std::shared_ptr<RetryCounter>& counter) {
  if (!counter) detail::throw_invalid("counter", "null", "it must point to a RetryCounter");
  sources_->retries.add(name, counter);
}

void PrometheusCollector::add_flow(std::string_view name,
                                   const std::shared_ptr<detail::FlowSource>& source) {
  sources_->flows.add(name, source);
}

std::vector<prometheus::MetricFamily> PrometheusCollector::Collect() const {
  detail::Families families;
  for (const auto& [label, pool] : sources_->pools.members()) {
    families.add(label, detail::snapshot_of(*pool));
    if (auto* monitor = pool->monitor()) families.add(label, detail::timings_of(*monitor));
  }
  for (const auto& [label, timetable] : sources_->schedulers.members()) {
    families.add(label, timetable->stats());
  }
  for (const auto& [label, flow] : sources_->flows.members()) families.add(label, flow->stats());
  for (const auto& [label, retry] : sources_->retries.members())
    families.add(label, retry->stats());
  return std::move(families).take();
}

}  // namespace crewpool
