#include "pool/task_tag.hpp"

#include <functional>
#include <new>

namespace crewpool::detail {

TaskTagger::~TaskTagger() {
  for (const auto& place : shared_)
    delete place.load(relaxed);  // the pool's reference count orders it
}

void TaskTagger::attach(Task& task, std::string_view name, Instant queued_at) noexcept {
  const TaskOps*& ops = TaskAccess::ops(task);
  try {
    const TaskTag* shared = queued_at == never ? shared_tag(*ops, name) : nullptr;
    ops = shared != nullptr ? shared : new TaskTag(*ops, name, queued_at);
  } catch (const std::bad_alloc&) {
    // It runs all the same.
  }
}

// Null if another has the place.
const TaskTag* TaskTagger::shared_tag(const TaskOps& ops, std::string_view name) {
  const std::size_t hash =
      std::hash<std::string_view>()(name) + std::hash<const TaskOps*>()(&ops) / sizeof ops;
  Atomic<const TaskTag*>& place = shared_[hash % shared_.size()];
  const TaskTag* tag = place.load(acquire);  // pairs with the exchange below
  if (tag == nullptr) {
    std::unique_ptr<TaskTag> first(new TaskTag(ops, name, never));
    first->is_shared_ = true;
    return place.compare_exchange_strong(tag, first.get(), release, relaxed) ? first.release()
                                                                             : nullptr;
  }
  return tag->original_ == &ops && tag->name().view() == name ? tag : nullptr;
}

}  // namespace crewpool::detail
