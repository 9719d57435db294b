#pragma once

#include <crewpool/platform/export.hpp>
#include <crewpool/pool/task_queue.hpp>

#include <memory>
#include <vector>

namespace crewpool {

/// Starts the highest TaskOptions::priority first, and the oldest within a priority. Evicts the
/// oldest task of the lowest priority. Thread-safe; throws only std::bad_alloc.
class CREWPOOL_API PriorityQueue final : public TaskQueue {
 public:
  PriorityQueue();
  ~PriorityQueue() override;

  void push(QueuedTask task) override;
  QueuedTask pop() noexcept override;
  QueuedTask evict() noexcept override;
  std::vector<QueuedTask> remove_withdrawn() override;

 private:
  struct CREWPOOL_HIDDEN Levels;
  std::unique_ptr<Levels> levels_;
};

}  // namespace crewpool
