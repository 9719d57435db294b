#pragma once

#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/schedule/detail/timer_node.hpp>
#include <crewpool/schedule/manual_clock.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace crewpool {

namespace detail {

class DelayQueueCore;

struct DelayedItem : TimerNode {
  bool queued = false;
  std::shared_ptr<DelayedItem> self;  // the queue's ownership
  const DelayQueueCore* core = nullptr;
  Atomic<std::size_t> readers{0};  // copying its value, outside the lock
};

}  // namespace detail

/// What every DelayQueue can do, whatever its items' type. Every call is thread-safe, and none
/// throws.
class CREWPOOL_API DelayQueueBase {
 public:
  DelayQueueBase(const DelayQueueBase&) = delete;
  DelayQueueBase& operator=(const DelayQueueBase&) = delete;

  /// Counts the items that are not yet due too.
  std::size_t size() const;
  /// True if size() is 0.
  bool empty() const { return size() == 0; }
  /// When the earliest item is due.
  std::optional<SteadyTime> next_due() const;
  /// Destroys every item, due or not.
  void clear();

  /// Refuses further items, and ends every wait. The items stay, to be taken once they are due.
  void close();
  /// True after close().
  bool closed() const;

 protected:
  /// @cond INTERNAL
  using Item = std::shared_ptr<detail::DelayedItem>;
  // Keeps an item's value from being moved while it is copied.
  struct CREWPOOL_API EndRead {
    void operator()(detail::DelayedItem* item) const noexcept;
    Item alive;
  };
  using Reading = std::unique_ptr<detail::DelayedItem, EndRead>;

  explicit DelayQueueBase(ManualClock* clock);
  ~DelayQueueBase();

  SteadyTime in(Duration delay) const noexcept;
  void add(Item item, SteadyTime due);
  Item take_by(detail::Instant deadline);
  Item withdraw(const Item& item);
  Reading read_first() const;
  std::vector<Reading> read_all() const;
  /// @endcond

 private:
  static Reading begin_read(detail::DelayedItem& item) noexcept;

  std::shared_ptr<detail::DelayQueueCore> core_;
};

/// An unbounded queue whose items can be taken only once they are due: earliest first, and in the
/// order they were pushed when due at the same time. Every call is thread-safe, and no constructor
/// or destructor of T runs under its lock. Their exceptions reach the caller.
template <std::move_constructible T>
class DelayQueue : public DelayQueueBase {
 public:
  /// Names an item, in order to remove it. A plain value.
  class Ticket {
    friend DelayQueue;
    std::weak_ptr<detail::DelayedItem> item_;
  };

  /// With a clock, items fall due in its time. Timeouts stay in real time.
  explicit DelayQueue(ManualClock* clock = nullptr) : DelayQueueBase(clock) {}

  /// Never blocks. A negative delay counts as zero. Throws Rejected once closed.
  Ticket push(T value, Duration delay) { return push_at(std::move(value), in(delay)); }
  /// The same, due at a time. One in any unit saturates, as a Deadline does.
  template <class Span = SteadyTime::duration>
  Ticket push_at(T value, std::chrono::time_point<std::chrono::steady_clock, Span> due) {
    const SteadyTime saturated(Deadline(due).ticks);
    Ticket ticket;
    Item item = std::make_shared<Node>(std::move(value));
    ticket.item_ = item;
    add(std::move(item), saturated);
    return ticket;
  }

  /// Waits for an item to fall due. None only if the queue is closed and nothing is due.
  std::optional<T> take() { return unwrap(take_by(detail::never)); }
  /// The same, but waits at most `timeout`.
  std::optional<T> poll(Duration timeout = Duration::zero()) {
    return unwrap(take_by(detail::deadline_in(timeout)));
  }
  /// Takes the items that are due, at most `most` of them, without waiting.
  std::vector<T> drain(std::size_t most = SIZE_MAX) {
    std::vector<T> values;
    for (std::size_t left = std::min(most, size()); left > 0; --left) {
      if (values.size() == values.capacity()) values.reserve(2 * values.size() + 1);  // lose none
      std::optional<T> value = poll();
      if (!value) break;
      values.push_back(std::move(*value));
    }
    return values;
  }

  /// Takes one item, due or not. None if it has left the queue.
  std::optional<T> remove(const Ticket& ticket) { return unwrap(withdraw(ticket.item_.lock())); }

  /// A copy of the earliest item, due or not.
  std::optional<T> peek() const
    requires std::copy_constructible<T>
  {
    const Reading first = read_first();
    return first ? std::optional<T>(std::in_place, std::as_const(value_of(*first))) : std::nullopt;
  }
  /// Copies of all the items, in no order.
  std::vector<T> snapshot() const
    requires std::copy_constructible<T>
  {
    std::vector<T> values;
    for (const Reading& item : read_all()) values.push_back(value_of(*item));
    return values;
  }

 private:
  struct Node : detail::DelayedItem {
    explicit Node(T&& pushed) : value(std::move(pushed)) {}
    T value;
  };

  static T& value_of(detail::DelayedItem& item) { return static_cast<Node&>(item).value; }
  static std::optional<T> unwrap(const Item& item) {
    return item ? std::optional<T>(std::in_place, std::move(value_of(*item))) : std::nullopt;
  }
};

}  // namespace crewpool
