#pragma once

// What a collector reads of one kind, such as its pools. Each such subject has a label of its own:
// its name, or else `<name>#<n>` with the lowest number that is free.
//
// Adding takes amortised logarithmic time. Those that have ended are found by a sweep of all, so
// one is made only when the additions since the last one pay for it. While there are few, that is
// each time. Among many, a number may stay taken until the next scrape, but never a name.
//
// Letting go of the last reference to a subject destroys the user's callbacks. So they are only
// ever held by the caller of members(), outside the lock.

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "observe/text.hpp"

namespace crewpool::detail {

// Thread-safe.
template <class Subject>
class Registry {
 public:
  struct Member {
    std::string label;
    std::shared_ptr<Subject> subject;
  };

  void add(std::string_view given_name, const std::shared_ptr<Subject>& subject) {
    const std::string name = as_utf8(given_name);
    if (is_sweep_due()) {
      members();  // for its sweep
    } else {
      release_if_ended(name);
    }
    const std::lock_guard lock(mutex_);
    if (subjects_.contains(subject)) return;
    // Everything that can throw comes before the first change.
    std::string label = free_label(name);
    Labels new_label{{label, subject}};
    Subjects new_subject{subject};
    entries_.push_back({std::move(label), subject});
    labels_.merge(new_label);
    subjects_.merge(new_subject);
    ++added_since_sweep_;
  }

  // In the order of their adding. Forgets those that have ended.
  std::vector<Member> members() {
    std::vector<Member> held;
    std::vector<Member> alive;
    const std::lock_guard lock(mutex_);
    held.reserve(entries_.size());
    alive.reserve(entries_.size());
    for (const Entry& entry : entries_) held.push_back({entry.label, nullptr});

    for (std::size_t i = 0; i < held.size(); ++i) {
      held[i].subject = entries_[i].subject.lock();
      if (has_ended(held[i].subject.get())) {
        forget_label(entries_[i]);
        subjects_.erase(entries_[i].subject);
        last_numbers_.clear();
        continue;
      }
      if (alive.size() != i) entries_[alive.size()] = std::move(entries_[i]);
      alive.push_back(std::move(held[i]));
    }
    entries_.resize(alive.size());
    added_since_sweep_ = 0;
    return alive;
  }

 private:
  struct Entry {
    std::string label;
    std::weak_ptr<Subject> subject;
  };
  using Labels = std::map<std::string, std::weak_ptr<Subject>>;
  using Subjects = std::set<std::weak_ptr<Subject>, std::owner_less<>>;

  static bool has_ended(Subject* subject) {
    if (subject == nullptr) return true;
    if constexpr (requires { subject->inherited(); }) {
      if (subject->inherited()) return true;
    }
    if constexpr (requires { subject->disowned(); }) return subject->disowned();
    return false;
  }

  bool is_sweep_due() {
    constexpr std::size_t entries_per_addition = 32;
    const std::lock_guard lock(mutex_);
    return entries_.size() <= entries_per_addition * (added_since_sweep_ + 1);
  }

  // A subject that replaces another of its name must get that one's label, however many there are.
  void release_if_ended(const std::string& label) {
    std::shared_ptr<Subject> holder;
    const std::lock_guard lock(mutex_);
    const auto found = labels_.find(label);
    if (found == labels_.end()) return;
    holder = found->second.lock();
    if (has_ended(holder.get())) labels_.erase(found);
  }

  // Frees the entry's label, unless that has passed to another subject already.
  void forget_label(const Entry& entry) noexcept {
    const auto found = labels_.find(entry.label);
    if (found == labels_.end()) return;
    if (!found->second.owner_before(entry.subject) && !entry.subject.owner_before(found->second)) {
      labels_.erase(found);
    }
  }

  std::string free_label(const std::string& name) {
    if (!labels_.contains(name)) return name;
    for (std::size_t& number = last_numbers_.try_emplace(name, 2).first->second;; ++number) {
      std::string label = name + '#' + std::to_string(number);
      if (!labels_.contains(label)) return label;
    }
  }

  std::mutex mutex_;  // guards the rest
  std::vector<Entry> entries_;
  Labels labels_;
  Subjects subjects_;
  std::map<std::string, std::size_t> last_numbers_;  // by name: every lower one is taken
  std::size_t added_since_sweep_ = 0;
};

}  // namespace crewpool::detail
