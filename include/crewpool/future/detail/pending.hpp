#pragma once

#include <crewpool/platform/export.hpp>

#include <memory>

namespace crewpool::detail {

class FutureState;
class PendingSet;

// A future's membership of a PendingSet. It ends when this is destroyed or assigned to.
class CREWPOOL_API Pending {
 public:
  Pending() = default;
  // Empty if there is no set or no memory. A set that is not shared must outlive the membership.
  Pending(PendingSet* set, FutureState& state) noexcept;
  Pending(const std::shared_ptr<PendingSet>& set, FutureState& state) noexcept;

  explicit operator bool() const noexcept { return entry_ != nullptr; }
  // Null unless it keeps its set alive.
  const std::shared_ptr<PendingSet>* shared_set() const noexcept;

 private:
  friend class PendingSet;

  struct CREWPOOL_HIDDEN Entry;
  struct CREWPOOL_API Remove {
    void operator()(Entry* entry) const noexcept;
  };

  std::unique_ptr<Entry, Remove> entry_;
};

}  // namespace crewpool::detail
