#pragma once

#include <crewpool/pool/task_queue.hpp>

#include <memory>
#include <vector>

namespace crewpool {

/// Starts the highest TaskOptions::priority first, and the oldest within a priority. Evicts the
/// oldest task of the lowest priority. Thread-safe.
class PriorityQueue final : public TaskQueue {
 public:
  PriorityQueue();
  ~PriorityQueue() override;

  void push(QueuedTask task) override;
  QueuedTask pop() noexcept override;
  QueuedTask evict() noexcept override;
  std::vector<QueuedTask> remove_withdrawn() override;

 private:
  struct Levels;
  std::unique_ptr<Levels> levels_;
};

}  // namespace crewpool
