#pragma once

#include <crewpool/future/detail/state.hpp>
#include <crewpool/future/future.hpp>
#include <crewpool/platform/export.hpp>

#include <cstddef>

namespace crewpool::detail {

// A changing set of futures. Thread-safe. Destroying it neither waits nor cancels.
class CREWPOOL_API FutureSet {
 public:
  enum class Mode {
    queue,  // they are handed out as they settle
    race,   // the same, but one result may be all that is wanted
    group   // they leave as they finish, and a failure cancels the rest
  };

  explicit FutureSet(Mode mode);
  ~FutureSet();
  FutureSet(const FutureSet&) = delete;
  FutureSet& operator=(const FutureSet&) = delete;

  // If it throws, the future has been cancelled and has finished. One that has no inputs, now or
  // later, is cheaper to wait for.
  void add(Ref<FutureState> future, bool may_have_inputs = true);
  std::size_t size() const;
  void cancel_all() noexcept;

  // ---- A queue ----

  // Null if none is left, or none settled in time. Waiting for ever, a worker runs what they need
  // of its pool.
  Ref<FutureState> next(Instant deadline);

  // ---- A group ----

  // Cancelling lasts, and applies to later futures, until the result is taken.
  bool cancelling() const noexcept;
  void wait_until_empty() noexcept;
  // The first failure, or else whether any was cancelled.
  Result take_result() noexcept;
  // A future of that result, once the set is empty.
  Ref<FutureState> join();

 private:
  class CREWPOOL_HIDDEN Members;
  Members* members_;  // shared with the futures that have yet to leave
};

}  // namespace crewpool::detail
