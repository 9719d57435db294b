#pragma once

#include <crewpool/flow/stats.hpp>
#include <crewpool/future/future.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

namespace crewpool {
namespace detail {
class Permits;
}

/// Lets a fixed number of holders in at once, in the order in which they asked. It is for threads
/// and coroutines alike. Every call is thread-safe.
class CREWPOOL_API Semaphore {
 public:
  /// The right to go on. Move-only, and given back when destroyed, even after its semaphore is.
  class CREWPOOL_API Permit {
   public:
    /// An empty one.
    Permit() = default;
    /// Leaves `other` empty.
    Permit(Permit&& other) noexcept : source_(std::exchange(other.source_, nullptr)) {}
    /// Gives back the permit that it held.
    Permit& operator=(Permit other) noexcept {
      std::swap(source_, other.source_);
      return *this;
    }
    ~Permit() {
      if (source_ != nullptr) give_back();
    }
    /// False if it is empty.
    explicit operator bool() const noexcept { return source_ != nullptr; }

   private:
    friend Semaphore;
    friend detail::Permits;
    explicit Permit(detail::Permits& source) noexcept : source_(&source) {}
    void give_back() noexcept;

    detail::Permits* source_ = nullptr;
  };

  /// Throws std::invalid_argument unless `permits` is from 1 to PTRDIFF_MAX.
  explicit Semaphore(std::size_t permits);
  /// Fails its waiters with Rejected.
  ~Semaphore();
  Semaphore(const Semaphore&) = delete;
  Semaphore& operator=(const Semaphore&) = delete;

  /// A permit, once one is free. A waiter that is cancelled or times out takes none.
  [[nodiscard]] Future<Permit> acquire();
  /// None unless one is free now, with nobody waiting for it.
  [[nodiscard]] std::optional<Permit> try_acquire() noexcept;

  /// Its counts.
  FlowStats stats() const;

 private:
  friend struct detail::FlowAccess;
  std::shared_ptr<detail::FlowSource> crewpool_source() const;

  std::shared_ptr<detail::Permits> permits_;
};

}  // namespace crewpool
