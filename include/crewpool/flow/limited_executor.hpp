#pragma once

#include <crewpool/flow/serial_executor.hpp>

#include <cstddef>

namespace crewpool {

/// How to make a LimitedExecutor. A plain value.
struct LimitedOptions {
  /// Tasks that may run at once. At least 1.
  std::size_t concurrency;
  /// Tasks that may wait. At least 1.
  std::size_t capacity = 65'536;
  /// `block` or `reject`. Under `block`, the pool's own workers go past the capacity instead.
  WhenFull when_full = WhenFull::block;
};

/// Runs at most a number of its tasks at once on a shared pool, and starts them in order. A task
/// has its place until its body has really ended: past a timeout, and until a Future that it
/// returns has settled. Thread safety, errors, copying and destruction are those of SerialExecutor.
class LimitedExecutor : public OrderedExecutor {
 public:
  /// Throws std::invalid_argument for a bad option.
  LimitedExecutor(ThreadPool& pool, const LimitedOptions& options)
      : OrderedExecutor(detail::StrandExecutor(pool, {options.capacity, options.when_full},
                                               options.concurrency)) {}

  /// Changes the limit. It interrupts no task. Throws std::invalid_argument for 0.
  void set_concurrency(std::size_t concurrency) { strands().set_concurrency(concurrency); }

  /// Its counts.
  FlowStats stats() const { return crewpool_source()->stats(); }

 private:
  friend struct detail::FlowAccess;
  std::shared_ptr<detail::FlowSource> crewpool_source() const { return strands().source(); }
};

}  // namespace crewpool
