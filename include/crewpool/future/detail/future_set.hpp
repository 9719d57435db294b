#pragma once

#include <crewpool/future/detail/state.hpp>
#include <crewpool/future/future.hpp>
#include <crewpool/platform/export.hpp>

#include <cstddef>

namespace crewpool::detail {

// Hands futures out as they settle. Thread-safe. Destroying it neither waits nor cancels.
class CREWPOOL_API FutureSet {
 public:
  enum class Mode {
    queue,
    race  // one result may be all that is wanted
  };

  explicit FutureSet(Mode mode);
  ~FutureSet();
  FutureSet(const FutureSet&) = delete;
  FutureSet& operator=(const FutureSet&) = delete;

  // If it throws, the future has been cancelled and has finished.
  void add(Ref<FutureState> future);
  std::size_t size() const;
  void cancel_all() noexcept;

  // Null if none is left, or none settled in time. Waiting for ever, a worker runs what they need
  // of its pool.
  Ref<FutureState> next(Instant deadline);

 private:
  class CREWPOOL_HIDDEN Members;
  Members* members_;  // shared with the futures that have yet to leave
};

}  // namespace crewpool::detail
