#pragma once

#include <crewpool/future/detail/job.hpp>
#include <crewpool/platform/atomic.hpp>
#include <crewpool/task/task.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "platform/spin.hpp"
#include "task/task_access.hpp"

namespace crewpool::detail {

// One cache line that carries one task from the thread that claimed it for writing to the thread
// that claimed it for reading. Tasks move in and out after the claims, so their move constructors
// run under no lock.
class alignas(cache_line) Slot {
 public:
  // An empty task may be put too. Once it returns, the slot and its pool may be gone.
  void put(Task&& task) noexcept {
    const TaskOps* ops = std::exchange(TaskAccess::ops(task), nullptr);
    auto companion = reinterpret_cast<std::uintptr_t>(TaskAccess::context(task).detach());
    if (ops != nullptr) {
      ops->move(TaskAccess::storage(task), storage_);
      if (ops->prefetches != Prefetch::nothing && companion == 0) {
        std::memcpy(&companion, &TaskAccess::storage(task), sizeof companion);
        companion |= static_cast<std::uintptr_t>(ops->prefetches);
      }
    }
    companion_.store(companion, relaxed);
    ops_.store(ops != nullptr ? ops : &no_task, release);  // pairs with take()
  }

  // Waits for the writer, which may have claimed the slot and not yet filled it.
  Task take() noexcept {
    const TaskOps* ops = ops_.load(acquire);  // pairs with put()
    if (ops == nullptr) [[unlikely]] {
      for (Backoff backoff; ops == nullptr; ops = ops_.load(acquire)) backoff.pause();
    }
    Task task;
    if (ops != &no_task) {
      ops->move(storage_, TaskAccess::storage(task));
      TaskAccess::ops(task) = ops;
    }
    const std::uintptr_t companion = companion_.load(relaxed);
    if (companion != 0 && (companion & job_tag) == 0) {
      TaskAccess::context(task) = Context(std::bit_cast<const ContextValues*>(companion));
    }
    ops_.store(nullptr, relaxed);  // the block's count of unread slots orders its reuse
    return task;
  }

  // Relaxed: take() does the ordering.
  bool filled() const noexcept { return ops_.load(relaxed) != nullptr; }

  // Fetches the task's job, or else its context. Any thread may call it, since a stale address is
  // harmless to prefetch.
  void prefetch_job() const noexcept {
    const std::uintptr_t companion = companion_.load(relaxed);
    if (companion == 0) return;
    const auto size = static_cast<Prefetch>(companion & job_tag);
    const auto prefetch = [&](std::size_t offset) {
      prefetch_to_write(std::bit_cast<const void*>(companion + offset));
    };
    prefetch(0);
    if (size != Prefetch::nothing) prefetch(sizeof(Job));
    if (size == Prefetch::large_job) prefetch(2 * sizeof(Job));
  }

 private:
  static constexpr std::uintptr_t job_tag = 3;  // a Prefetch
  static constexpr TaskOps no_task{};

  TaskStorage storage_;
  // The task's context, or else its job, tagged. Relaxed: ops_ orders it for the slot's reader.
  Atomic<std::uintptr_t> companion_{0};
  Atomic<const TaskOps*> ops_{nullptr};
};

}  // namespace crewpool::detail
