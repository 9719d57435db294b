// A snapshot is a flat table rather than a link to its parent: a task that sets a value and submits
// its successor would otherwise grow a chain without end.

#include <crewpool/task/context.hpp>

#include <algorithm>
#include <iterator>
#include <vector>

#include "platform/origin.hpp"
#include "platform/sanitizer.hpp"
#include "task/context_label.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

struct ContextValues::Older : Recycled {
  struct Entry {
    ContextKey key;
    std::shared_ptr<const void> value;
  };

  // A value whose scope ended under a later scope, which must restore `instead` in its place.
  struct Ended {
    std::weak_ptr<const void> value;
    std::shared_ptr<const void> instead;
  };

  ~Older() {
    for (Entry& entry : entries) reset_visibly(entry.value);
    for (Ended& scope : ended) reset_visibly(scope.instead);
  }

  std::vector<Entry> entries;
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

// For a snapshot that has no value of its own.
constexpr ContextKey no_key = ~ContextKey{1};

const SharedValue* value_in(const ContextValues* values, ContextKey key) noexcept {
  if (values == nullptr) return nullptr;
  if (values->key == key) return &values->value;
  if (values->older == nullptr) return nullptr;
  for (const auto& entry : values->older->entries) {
    if (entry.key == key) return &entry.value;
  }
  return nullptr;
}

// The values of `from`, apart from that of `key`.
std::unique_ptr<ContextValues::Older> copy_without(const ContextValues& from, ContextKey key) {
  auto copy = std::make_unique<ContextValues::Older>();
  if (from.key != key && from.key != no_key) copy->entries.push_back({from.key, from.value});
  if (from.older == nullptr) return copy;
  std::ranges::copy_if(from.older->entries, std::back_inserter(copy->entries),
                       [key](const auto& entry) { return entry.key != key; });
  std::ranges::copy_if(from.older->ended, std::back_inserter(copy->ended),
                       [](const auto& ended) { return !ended.value.expired(); });
  return copy;
}

// What takes the place of a scope's value, given the value that the scope had hidden.
SharedValue still_in_scope(const SharedValue* hidden) noexcept {
  SharedValue value = hidden != nullptr ? *hidden : nullptr;
  if (this_thread.context->older == nullptr) return value;
  for (const auto& ended : this_thread.context->older->ended) {
    if (value && ended.value.lock() == value) value = ended.instead;
  }
  return value;
}

[[gnu::cold, gnu::noinline]] void unlabel(Context& context) noexcept {
  ContextLabel::in(context.get())->on_install();
  ContextLabel::detach(context);
}

void destroy(const ContextValues& values) noexcept {
  delete values.older;
  SharedValue block = std::move(const_cast<ContextValues&>(values).value);
  reset_visibly(block);
}

}  // namespace

void Context::retain(const ContextValues* values) noexcept {
  values->references.fetch_add(1, relaxed);  // the caller's own reference keeps it alive
}

// Both acquires pair with the other owners' releases. The last owner needs no write.
[[gnu::noinline]] void Context::drop(const ContextValues* values, std::size_t references) noexcept {
  if (values->references.load(acquire) == references ||
      values->references.fetch_sub(references, acq_rel) == references) {
    destroy(*values);
  }
}

Context Context::copy_of(const ContextValues* values) noexcept {
  if (values != nullptr) retain(values);
  return Context(values);
}

Context Context::current() noexcept { return copy_of(this_thread.context); }

Context Context::install() && noexcept {
  if (ContextLabel::in(values_) != nullptr) [[unlikely]] {
    unlabel(*this);
  }
  return Context(std::exchange(this_thread.context, detach()));
}

void Context::restore() && noexcept {
  const Context replaced(std::exchange(this_thread.context, detach()));
}

ContextBinding::ContextBinding(ContextValues& adopted) : after_(&adopted) {
  require_key_of_this_copy(adopted.key);
  if (const ContextValues* current = this_thread.context) {
    adopted.older = copy_without(*current, adopted.key).release();
  }
  adopted.references.store(2, relaxed);  // no other thread knows it
  before_ = Context(&adopted).install();
}

ContextBinding::~ContextBinding() {
  if (!after_) return;  // moved from
  if (this_thread.context != after_.get()) {
    end_out_of_order();
    return;
  }
  this_thread.context = before_.detach();
  Context::drop(after_.detach(), /*references=*/2);
}

// For a scope that ends before a later one, or in another task. It undoes only what it did itself.
[[gnu::noinline]] void ContextBinding::end_out_of_order() {
  const ContextKey key = after_.get()->key;
  const SharedValue* visible = value_in(this_thread.context, key);
  if (visible == nullptr) return;
  const SharedValue& own = after_.get()->value;
  const SharedValue hidden = still_in_scope(value_in(before_.get(), key));
  auto rest = copy_without(*this_thread.context, key);
  if (const SharedValue& next = *visible == own ? hidden : *visible) {
    rest->entries.push_back({key, next});
  }
  if (*visible != own) rest->ended.push_back({own, hidden});
  ContextValues* values = rest->entries.empty() ? nullptr : &ContextValues::make<bool>(no_key);
  if (values != nullptr) values->older = rest.release();
  Context(values).install();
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
