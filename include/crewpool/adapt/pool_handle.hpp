#pragma once

#include <crewpool/platform/export.hpp>
#include <crewpool/pool/thread_pool.hpp>

#include <exception>
#include <memory>

namespace crewpool::detail {

// What a header adapter needs of a pool beyond its public calls. Thread-safe, and may outlive the
// ThreadPool, which then counts as shut down.
class CREWPOOL_API PoolHandle {
 public:
  explicit PoolHandle(ThreadPool& pool);

  // Submits a task past the capacity if need be. One that the pool cannot take is destroyed unrun.
  // It gets no context: the caller may be posting for someone else, as a strand does.
  // A pool that refuses work is not asked to decorate it.
  void post_accepted(Task task) const noexcept;
  // Runs a task on the calling thread, with no context. Its exception goes to `on_error`.
  void run_here(Task task) const noexcept;
  void report(const std::exception_ptr& error) const noexcept;
  bool is_worker() const noexcept;

 private:
  std::shared_ptr<Pool> pool_;
};

}  // namespace crewpool::detail
