#include "schedule/cadence.hpp"

#include <algorithm>
#include <stdexcept>

#include "schedule/clock.hpp"
#include "task/require.hpp"

namespace crewpool::detail {
namespace {

Ticks positive(const char* field, Duration span) {
  return require_positive(field, span).nanoseconds();
}

class FixedRate final : public Cadence {
 public:
  explicit FixedRate(Ticks period) : period_(period) {}

  Step latest(Ticks slot, Ticks time) override {
    const std::int64_t periods = std::max(minus(time, slot), Ticks::zero()) / period_;
    return {slot + periods * period_, static_cast<std::uint64_t>(periods)};
  }

  Step following(Ticks slot, Ticks time, MissedRuns policy) override {
    const Step last = policy == MissedRuns::skip ? latest(slot, time - Ticks(1)) : Step{slot};
    return {plus(*last.slot, period_), last.missed};
  }

 private:
  Ticks period_;
};

class FixedDelay final : public Cadence {
 public:
  explicit FixedDelay(Ticks delay) : delay_(delay) {}

  Step following(Ticks /*slot*/, Ticks time, MissedRuns /*policy*/) override {
    return {plus(time, delay_)};
  }

 private:
  Ticks delay_;
};

class Triggered final : public Cadence {
 public:
  explicit Triggered(std::unique_ptr<AnyTrigger> trigger) : trigger_(std::move(trigger)) {}

  // A trigger can only be walked, and a clock may be stepped by decades, so the count has a limit.
  Step latest(Ticks slot, Ticks time) override {
    constexpr std::uint64_t most_counted = 100'000;
    Step last{slot};
    if (!trigger_->stateless()) return last;
    for (; last.missed < most_counted; ++last.missed) {
      const std::optional<Ticks> next = trigger_->next(*last.slot);
      if (!next || *next <= *last.slot || *next > time) return last;
      last.slot = next;
    }
    return {std::max(*last.slot, time - Ticks(1)), last.missed};  // still a late one
  }

  // Asking from the later of the two times means that no instant runs twice when the clock goes
  // back.
  Step following(Ticks slot, Ticks time, MissedRuns policy) override {
    floor_ = std::max({floor_, slot, policy == MissedRuns::catch_up ? slot : time});
    const std::uint64_t missed = floor_ > slot ? latest(slot, std::min(floor_, time)).missed : 0;
    const std::optional<Ticks> next = trigger_->next(floor_);
    if (next && *next <= slot) {
      throw std::logic_error("crewpool: a trigger gave a time that is not after its previous one");
    }
    return {next, missed};
  }

 private:
  std::unique_ptr<AnyTrigger> trigger_;
  Ticks floor_ = Ticks::min();
};

}  // namespace

std::unique_ptr<Cadence> fixed_rate(Duration period) {
  return std::make_unique<FixedRate>(positive("period", period));
}

std::unique_ptr<Cadence> fixed_delay(Duration delay) {
  return std::make_unique<FixedDelay>(positive("delay", delay));
}

std::unique_ptr<Cadence> triggered(std::unique_ptr<AnyTrigger> trigger) {
  return std::make_unique<Triggered>(std::move(trigger));
}

}  // namespace crewpool::detail
