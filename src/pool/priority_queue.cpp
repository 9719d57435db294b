#include <crewpool/pool/priority_queue.hpp>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include "platform/mutex.hpp"

namespace crewpool {

struct PriorityQueue::Levels {
  using Map = std::map<int, std::deque<QueuedTask>>;

  QueuedTask take_oldest(Map::iterator level) noexcept {
    QueuedTask task = std::move(level->second.front());
    level->second.pop_front();
    if (level->second.empty()) spare = by_priority.extract(level);
    return task;
  }

  detail::Mutex mutex;
  Map by_priority;       // no level is empty
  Map::node_type spare;  // so that a queue which keeps running dry allocates nothing
};

PriorityQueue::PriorityQueue() : levels_(std::make_unique<Levels>()) {}

PriorityQueue::~PriorityQueue() = default;

void PriorityQueue::push(QueuedTask task) {
  const std::lock_guard lock(levels_->mutex);
  auto& [mutex, by_priority, spare] = *levels_;
  if (const auto level = by_priority.find(task.priority()); level != by_priority.end()) {
    return level->second.push_back(std::move(task));
  }
  if (!spare) spare = by_priority.extract(by_priority.try_emplace(task.priority()).first);
  spare.key() = task.priority();
  spare.mapped().push_back(std::move(task));
  by_priority.insert(std::move(spare));
}

QueuedTask PriorityQueue::pop() noexcept {
  const std::lock_guard lock(levels_->mutex);
  auto& levels = levels_->by_priority;
  return levels.empty() ? QueuedTask() : levels_->take_oldest(std::prev(levels.end()));
}

QueuedTask PriorityQueue::evict() noexcept {
  const std::lock_guard lock(levels_->mutex);
  auto& levels = levels_->by_priority;
  return levels.empty() ? QueuedTask() : levels_->take_oldest(levels.begin());
}

std::vector<QueuedTask> PriorityQueue::remove_withdrawn() {
  std::vector<QueuedTask> removed;
  const std::lock_guard lock(levels_->mutex);
  std::size_t total = 0;
  for (const auto& [priority, tasks] : levels_->by_priority) total += tasks.size();
  removed.reserve(total);  // nothing below can throw
  for (auto& [priority, tasks] : levels_->by_priority) {
    for (QueuedTask& task : tasks) {
      if (task.withdrawn()) removed.push_back(std::move(task));
    }
    std::erase_if(tasks, [](const QueuedTask& task) { return !task; });
  }
  std::erase_if(levels_->by_priority, [](const auto& level) { return level.second.empty(); });
  return removed;
}

}  // namespace crewpool
