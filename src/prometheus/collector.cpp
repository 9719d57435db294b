#include <crewpool/prometheus.hpp>

#include <algorithm>
#include <mutex>
#include <string>

#include "observe/readings.hpp"
#include "observe/text.hpp"
#include "prometheus/families.hpp"
#include "schedule/timetable.hpp"

namespace crewpool {
namespace detail {

// The pools, or the schedulers, each under a label of its own. Thread-safe.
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

  void add(const std::shared_ptr<Subject>& subject) {
    members();  // frees the labels of those that are gone
    const std::string name = as_utf8(subject->name());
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
      return member.subject && !member.subject->disowned() && !member.subject->inherited();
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
};

PrometheusCollector::PrometheusCollector() : sources_(std::make_unique<Sources>()) {}
PrometheusCollector::~PrometheusCollector() = default;

void PrometheusCollector::add(const ThreadPool& pool) {
  sources_->pools.add(detail::PoolAccess::pool(pool));
}

void PrometheusCollector::add(const Scheduler& scheduler) {
  const auto& timetable = detail::SchedulerAccess::timetable(scheduler);
  timetable->refuse_if_inherited();
  sources_->schedulers.add(timetable);
  sources_->pools.add(timetable->pool().shared_from_this());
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
  return std::move(families).take();
}

}  // namespace crewpool
