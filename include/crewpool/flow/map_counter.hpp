#pragma once

#include <crewpool/flow/stats.hpp>
#include <crewpool/platform/export.hpp>

#include <cstddef>
#include <memory>

namespace crewpool {

namespace detail {
class MapCounts;
}

/// Counts the calls of parallel_map() that are given it. It must outlive them. Thread-safe.
class CREWPOOL_API MapCounter {
 public:
  /// One that has counted nothing.
  MapCounter();

  /// `limit` is the sum of the windows of the calls under way, and `in_use` the elements in them.
  /// `waiting` and `waits` are for callers that wait for a result, and `cancelled` for elements
  /// that were given up.
  FlowStats stats() const;

 private:
  friend struct detail::FlowAccess;
  friend class detail::MapCounts;
  struct CREWPOOL_HIDDEN Totals;
  std::shared_ptr<detail::FlowSource> crewpool_source() const;

  std::shared_ptr<Totals> totals_;
};

namespace detail {

// One call's part of a MapCounter, which may be null.
class CREWPOOL_API MapCounts {
 public:
  MapCounts(const MapCounter* counter, std::size_t window) noexcept;
  ~MapCounts();  // the elements that it still has were given up
  MapCounts(const MapCounts&) = delete;
  MapCounts& operator=(const MapCounts&) = delete;

  void set_elements(std::size_t elements) noexcept;
  void set_waiting(bool is_waiting) noexcept;

 private:
  MapCounter::Totals* const totals_;
  const std::size_t window_;
  std::size_t elements_ = 0;
  bool is_waiting_ = false;
};

}  // namespace detail
}  // namespace crewpool
