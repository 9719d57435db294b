#pragma once

#include <crewpool/future/detail/state.hpp>
#include <crewpool/platform/link.hpp>

#include <memory>

namespace crewpool::detail {

class WaiterQueue;

// A future that waits in line for a permit, a token, an item or room. Its queue grants it under the
// lock, in one change of its word. So it is either granted or cancelled, and never both.
class CREWPOOL_API Waiter : public FutureState, public Link, Listener {
 protected:
  Waiter() = default;

 private:
  friend class WaiterQueue;

  bool withdraw() noexcept final;
  // A grant that nobody reads passes to the next waiter, so these go through the trampoline.
  void notify() noexcept final { announce_value(before_grant_); }

  std::shared_ptr<WaiterQueue> queue_;  // set before any other thread knows it
  bool is_in_line_ = false;             // guarded by the queue's lock
  StateWord before_grant_{0};
};

}  // namespace crewpool::detail
