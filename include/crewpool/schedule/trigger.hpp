#pragma once

#include <crewpool/schedule/time.hpp>

#include <chrono>
#include <concepts>
#include <optional>
#include <utility>

namespace crewpool {

namespace detail {

template <class T, class Time>
concept GivesNext = requires(T& trigger, Time after) {
  Deadline(*trigger.next(after));
  { trigger.next(after).has_value() } -> std::same_as<bool>;
  WallTime(*trigger.next(after));
};

}  // namespace detail

/// Says when a job runs, by the wall clock. `next(after)` takes a WallTime or a
/// std::chrono::sys_seconds, and returns an optional later time; none ends the series. If it
/// throws, or gives no later time, the series fails.
///
/// It is never called by two threads at once. A `next` that is not const is called once for each
/// run. A const one may be called more often, to count missed runs, so it must keep no state.
template <class T>
concept Trigger = std::move_constructible<T> && (detail::GivesNext<T, WallTime> ||
                                                 detail::GivesNext<T, std::chrono::sys_seconds>);

namespace detail {

class AnyTrigger {
 public:
  virtual ~AnyTrigger() = default;
  virtual std::optional<Ticks> next(Ticks after) = 0;
  virtual bool stateless() const noexcept = 0;
};

template <Trigger T>
class TriggerOf final : public AnyTrigger {
 public:
  explicit TriggerOf(T trigger) : trigger_(std::move(trigger)) {}

  std::optional<Ticks> next(Ticks after) override {
    const auto time = trigger_.next(std::chrono::floor<typename Time::duration>(WallTime(after)));
    return time.has_value() ? std::optional(Deadline(*time).ticks) : std::nullopt;
  }
  bool stateless() const noexcept override { return GivesNext<const T, Time>; }

 private:
  using Time = std::conditional_t<GivesNext<T, WallTime>, WallTime, std::chrono::sys_seconds>;
  T trigger_;
};

}  // namespace detail
}  // namespace crewpool
