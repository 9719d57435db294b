#include <crewpool/flow/semaphore.hpp>
#include <crewpool/future/detail/holding.hpp>

#include <cstdint>
#include <string>

#include "flow/waiter_queue.hpp"
#include "platform/shared.hpp"
#include "task/require.hpp"

namespace crewpool::detail {

// While nobody waits, a permit is taken and given back with one operation on a word. Otherwise it
// goes straight from its holder to the oldest waiter, so nobody can take it in between.
class Permits final : public FlowSource, public std::enable_shared_from_this<Permits> {
 public:
  explicit Permits(std::size_t permits) noexcept : total_(permits), word_(permits * one) {}

  bool try_take() noexcept {
    for (std::size_t word = word_.load(relaxed); word >= one;) {
      // Pairs with the releases in give_back() and give_back_under_lock().
      if (word_.compare_exchange_weak(word, word - one, acquire, relaxed)) return true;
    }
    return false;
  }

  Ref<FutureState> take() {
    auto* waiter = new PermitWaiter;
    if (try_take() || take_or_wait(*waiter)) {
      waiter->hand(*this);
      WaiterQueue::grant_at_once(*waiter);
    }
    return Ref<FutureState>(waiter);
  }

  void give_back() noexcept {
    for (std::size_t word = word_.load(relaxed); (word & needs_lock) == 0;) {
      // Pairs with the acquires in try_take() and disown().
      if (word_.compare_exchange_weak(word, word + one, release, relaxed)) return;
    }
    give_back_under_lock();
  }

  void disown() noexcept {
    WaiterQueue::Wakeups wakeups;
    const Lock lock(mutex_);
    disowned_ = true;
    // Pairs with the release in give_back(), after which that call no longer touches this object.
    if (word_.fetch_or(needs_lock, acquire) / one < total_)
      until_all_are_back_ = shared_from_this();
    waiters_.refuse_all(wakeups, "crewpool: a Semaphore was destroyed while this waited for it");
  }

  FlowStats stats() override {
    const Lock lock(mutex_);
    FlowStats stats{.limit = total_, .in_use = total_ - word_.load(relaxed) / one};
    waiters_.add_to(stats);
    return stats;
  }

  bool disowned() override {
    const Lock lock(mutex_);
    return disowned_;
  }

 private:
  using Lock = WaiterQueue::Lock;
  using Permit = Semaphore::Permit;

  class PermitWaiter final : public Waiter {
   public:
    void hand(Permits& source) noexcept { permit_.value.source_ = &source; }
    void retract() noexcept { permit_.value.source_ = nullptr; }

   private:
    void* value_address() noexcept override { return &permit_; }
    void drop_value() noexcept override { permit_.value = {}; }

    Value<Permit> permit_;
  };

  bool take_or_wait(Waiter& waiter) noexcept {
    const Lock lock(mutex_);
    // From here on permits come back under the lock, so none can slip past this waiter.
    for (std::size_t none = 0; !word_.compare_exchange_strong(none, needs_lock, relaxed);
         none = 0) {
      if (none == needs_lock) break;
      if (try_take()) return true;
    }
    waiters_.push(waiter, shared_from_this());
    return false;
  }

  [[gnu::noinline]] void give_back_under_lock() noexcept {
    std::shared_ptr<Permits> outlives_the_lock;
    WaiterQueue::Wakeups wakeups;
    const Lock lock(mutex_);
    while (auto* waiter = static_cast<PermitWaiter*>(waiters_.first(wakeups))) {
      waiter->hand(*this);
      if (waiters_.grant(*waiter, wakeups)) return;
      waiter->retract();
    }
    // The flag changes only under the lock. Pairs with try_take().
    const std::size_t flag = disowned_ ? 0 : word_.load(relaxed) & needs_lock;
    const std::size_t free = word_.fetch_add(one - flag, release) / one + 1;
    if (free == total_) outlives_the_lock = std::move(until_all_are_back_);
  }

  static constexpr std::size_t needs_lock = 1;  // someone may be waiting, or it is disowned
  static constexpr std::size_t one = 2;

  const std::size_t total_;
  Atomic<std::size_t> word_;  // the free permits, and the flag

  SpinLock mutex_;  // guards the rest
  bool disowned_ = false;
  WaiterQueue waiters_{mutex_};
  std::shared_ptr<Permits> until_all_are_back_;
};

}  // namespace crewpool::detail

namespace crewpool {

void Semaphore::Permit::give_back() noexcept { source_->give_back(); }

Semaphore::Semaphore(std::size_t permits) {
  if (permits == 0 || permits > PTRDIFF_MAX) {
    detail::throw_invalid("permits", std::to_string(permits), "it must be from 1 to PTRDIFF_MAX");
  }
  permits_ = detail::make_shared_object<detail::Permits>(permits);
}

Semaphore::~Semaphore() { permits_->disown(); }

Future<Semaphore::Permit> Semaphore::acquire() { return Future<Permit>(permits_->take()); }

std::optional<Semaphore::Permit> Semaphore::try_acquire() noexcept {
  if (!permits_->try_take()) return std::nullopt;
  return Permit(*permits_);
}

FlowStats Semaphore::stats() const { return permits_->stats(); }

std::shared_ptr<detail::FlowSource> Semaphore::crewpool_source() const { return permits_; }

}  // namespace crewpool
