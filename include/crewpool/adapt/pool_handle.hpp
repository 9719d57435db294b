#pragma once

#include <crewpool/pool/thread_pool.hpp>

#include <exception>
#include <memory>

namespace crewpool::detail {

// What a header adapter needs of a pool beyond its public calls. Thread-safe, and may outlive the
// ThreadPool, which then counts as shut down.
class PoolHandle {
 public:
  explicit PoolHandle(ThreadPool& pool);

  // Submits a task past the capacity if need be. One that the pool cannot take is destroyed unrun.
  void post_accepted(Task task) const noexcept;
  // Runs a task on the calling thread, in `context`. Its exception goes to `on_error`.
  void run_here(Task task, Context context) const noexcept;
  void report(const std::exception_ptr& error) const noexcept;
  bool is_worker() const noexcept;

 private:
  std::shared_ptr<Pool> pool_;
};

}  // namespace crewpool::detail
