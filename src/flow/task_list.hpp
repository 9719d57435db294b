#pragma once

#include <crewpool/task/task.hpp>

#include <memory>
#include <utility>

#include "platform/spin.hpp"

namespace crewpool::detail {

// A singly linked list, so that appending writes only to the entry before.
class TaskList {
 public:
  struct Entry : Recycled {
    Task task;
    Entry* next = nullptr;
  };

  TaskList() = default;
  TaskList(const TaskList&) = delete;
  TaskList& operator=(const TaskList&) = delete;
  ~TaskList() {
    while (pop()) continue;
  }

  bool empty() const noexcept { return first_ == nullptr; }
  void push(std::unique_ptr<Entry> entry) noexcept {
    *end_ = entry.release();
    end_ = &(*end_)->next;
  }
  std::unique_ptr<Entry> pop() noexcept {
    if (empty()) return nullptr;
    std::unique_ptr<Entry> entry(first_);
    first_ = std::exchange(entry->next, nullptr);
    if (empty()) end_ = &first_;
    prefetch_to_write(first_);
    return entry;
  }
  void append(TaskList& other) noexcept {
    if (other.empty()) return;
    *end_ = std::exchange(other.first_, nullptr);
    end_ = std::exchange(other.end_, &other.first_);
  }

  void prepend(TaskList& other) noexcept {
    other.append(*this);
    append(other);
  }

 private:
  Entry* first_ = nullptr;
  Entry** end_ = &first_;
};

}  // namespace crewpool::detail
