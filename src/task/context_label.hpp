#pragma once

// A task has one word for all that travels with it: its Context. An executor that has more to
// send, such as a name, puts a label in front of the submitter's snapshot. Whoever installs the
// context gets that snapshot, so the task's children inherit no label.

#include <crewpool/task/context.hpp>

#include <concepts>
#include <limits>
#include <new>
#include <utility>

namespace crewpool::detail {

class ContextLabel {
 public:
  // Puts a new `Label` in place of any that `context` has. Without memory it goes without.
  template <std::derived_from<ContextLabel> Label, class... Args>
  static void attach(Context& context, Args&&... args) noexcept try {
    detach(context);
    const ContextValues& values = ContextValues::make<Label>(key, std::forward<Args>(args)...);
    in(&values)->behind_ = std::exchange(context, Context(&values));
  } catch (const std::bad_alloc&) {
    // The task runs all the same.
  }

  static void detach(Context& context) noexcept {
    if (const ContextLabel* label = in(context.get())) context = label->behind_;
  }

  // Null if it has none.
  static const ContextLabel* in(const ContextValues* values) noexcept {
    if (values == nullptr || values->key != key) return nullptr;
    return static_cast<const ContextLabel*>(values->value.get());
  }

  // Its task is about to run on this thread.
  virtual void on_install() const noexcept = 0;

 protected:
  ContextLabel() = default;
  ~ContextLabel() = default;

 private:
  static constexpr ContextKey key = std::numeric_limits<ContextKey>::max();

  mutable Context behind_;
};

}  // namespace crewpool::detail
