// A snapshot is a flat table rather than a link to its parent: a task that sets a value and submits
// its successor would otherwise grow a chain without end.

#include <crewpool/platform/atomic.hpp>
#include <crewpool/task/context.hpp>
#include <crewpool/task/recycler.hpp>

#include <algorithm>
#include <vector>

#include "platform/origin.hpp"
#include "platform/sanitizer.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

struct ContextValues : Recycled {
  struct Entry {
    ContextKey key;
    std::shared_ptr<const void> value;
  };

  ~ContextValues() {
    for (Entry& entry : entries) reset_visibly(entry.value);
    for (Ended& scope : ended) reset_visibly(scope.instead);
  }

  mutable Atomic<std::size_t> references{1};
  std::vector<Entry> entries;
  // Values whose scopes ended under a later scope, which must restore `instead` in their place.
  struct Ended {
    std::weak_ptr<const void> value;
    std::shared_ptr<const void> instead;
  };
  std::vector<Ended> ended;
};

namespace {

using SharedValue = std::shared_ptr<const void>;

// A key starts with the number of the library's copy that made it. Zero is the key of a static
// ContextLocal that has yet to be constructed.
constexpr unsigned copy_shift = 56;

void require_key_of_this_copy(ContextKey key) noexcept {
  const auto copy = static_cast<std::uint8_t>(key >> copy_shift);
  if (copy != Origin::of_this_copy() && key != 0) Origin::require_this_copy(copy);
}

const SharedValue* value_in(const ContextValues* values, ContextKey key) noexcept {
  if (values == nullptr) return nullptr;
  for (const auto& entry : values->entries) {
    if (entry.key == key) return &entry.value;
  }
  return nullptr;
}

// The calling thread's context, with `key` set to `value`, or unset if that is null.
std::unique_ptr<ContextValues> current_with(ContextKey key, const SharedValue& value) {
  auto values = std::make_unique<ContextValues>();
  if (this_thread.context != nullptr) {
    values->entries = this_thread.context->entries;
    for (const auto& ended : this_thread.context->ended) {
      if (!ended.value.expired()) values->ended.push_back(ended);
    }
  }
  std::erase_if(values->entries, [key](const auto& entry) { return entry.key == key; });
  if (value) values->entries.push_back({key, value});
  return values;
}

// What takes the place of a scope's value, given the value that the scope had hidden.
SharedValue still_in_scope(const SharedValue* hidden) noexcept {
  SharedValue value = hidden != nullptr ? *hidden : nullptr;
  for (const auto& ended : this_thread.context->ended) {
    if (value && ended.value.lock() == value) value = ended.instead;
  }
  return value;
}

}  // namespace

void Context::retain(const ContextValues* values) noexcept {
  values->references.fetch_add(1, relaxed);  // the caller's own reference keeps it alive
}

void Context::drop(const ContextValues* values) noexcept {
  if (values->references.fetch_sub(1, acq_rel) == 1) delete values;  // pairs with the other drops
}

Context Context::current() noexcept {
  if (this_thread.context != nullptr) retain(this_thread.context);
  return Context(this_thread.context);
}

Context Context::install() && noexcept {
  return Context(std::exchange(this_thread.context, detach()));
}

ContextBinding::ContextBinding(ContextKey key, const std::shared_ptr<const void>& value)
    : key_(key), after_(current_with(key, value).release()) {
  require_key_of_this_copy(key);
  before_ = Context(after_).install();
}

ContextBinding::~ContextBinding() {
  if (!after_) return;  // moved from
  if (this_thread.context == after_.get()) {
    std::move(before_).install();
    return;
  }
  // Scopes ended out of order, or this one ends in another task. Undo only what it did itself.
  const SharedValue* visible = value_in(this_thread.context, key_);
  if (visible == nullptr) return;
  const SharedValue& own = *value_in(after_.get(), key_);
  const SharedValue hidden = still_in_scope(value_in(before_.get(), key_));
  auto values = current_with(key_, *visible == own ? hidden : *visible);
  if (*visible != own) values->ended.push_back({own, hidden});
  Context(values->entries.empty() ? nullptr : values.release()).install();
}

ContextKey ContextBinding::new_key() noexcept {
  static constinit Atomic<ContextKey> last{0};
  const ContextKey number = last.fetch_add(1, relaxed) + 1;  // only uniqueness matters
  return ContextKey{Origin::of_this_copy()} << copy_shift | number;
}

const void* ContextBinding::find(ContextKey key) noexcept {
  require_key_of_this_copy(key);
  const auto* value = value_in(this_thread.context, key);
  return value != nullptr ? value->get() : nullptr;
}

}  // namespace crewpool::detail
