#include <crewpool/flow/map_counter.hpp>
#include <crewpool/platform/atomic.hpp>

#include <cstdint>
#include <utility>

#include "platform/shared.hpp"

namespace crewpool {

using detail::relaxed;  // these counts guard no data

struct MapCounter::Totals final : detail::FlowSource {
  FlowStats stats() override {
    return {windows.load(relaxed), elements.load(relaxed), waiting.load(relaxed),
            waits.load(relaxed), given_up.load(relaxed)};
  }
  bool disowned() override { return false; }

  detail::Atomic<std::size_t> windows{0};
  detail::Atomic<std::size_t> elements{0};
  detail::Atomic<std::size_t> waiting{0};
  detail::Atomic<std::uint64_t> waits{0};
  detail::Atomic<std::uint64_t> given_up{0};
};

MapCounter::MapCounter() : totals_(detail::make_shared_object<Totals>()) {}

FlowStats MapCounter::stats() const { return totals_->stats(); }

std::shared_ptr<detail::FlowSource> MapCounter::crewpool_source() const { return totals_; }

namespace detail {

MapCounts::MapCounts(const MapCounter* counter, std::size_t window) noexcept
    : totals_(counter != nullptr ? counter->totals_.get() : nullptr), window_(window) {
  if (totals_ != nullptr) totals_->windows.fetch_add(window_, relaxed);
}

MapCounts::~MapCounts() {
  if (totals_ == nullptr) return;
  totals_->given_up.fetch_add(elements_, relaxed);
  set_elements(0);
  totals_->windows.fetch_sub(window_, relaxed);
}

void MapCounts::set_elements(std::size_t elements) noexcept {
  if (totals_ == nullptr) return;
  totals_->elements.fetch_add(elements - std::exchange(elements_, elements), relaxed);  // may wrap
}

void MapCounts::set_waiting(bool is_waiting) noexcept {
  if (totals_ == nullptr || std::exchange(is_waiting_, is_waiting) == is_waiting) return;
  is_waiting ? totals_->waiting.fetch_add(1, relaxed) : totals_->waiting.fetch_sub(1, relaxed);
  if (is_waiting) totals_->waits.fetch_add(1, relaxed);
}

}  // namespace detail
}  // namespace crewpool
