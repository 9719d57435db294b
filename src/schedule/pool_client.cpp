#include "schedule/pool_client.hpp"

#include "task/require.hpp"

namespace crewpool::detail {
namespace {

std::unique_ptr<ThreadPool> elastic_pool(const SchedulerOptions& options) {
  return std::make_unique<ThreadPool>(PoolOptions{.name = options.name,
                                                  .core_threads = 0,
                                                  .max_threads = 256,
                                                  .growth = Growth::threads_first,
                                                  .on_error = options.on_error,
                                                  .metrics = options.metrics});
}

}  // namespace

PoolClient::PoolClient(ThreadPool* pool, const SchedulerOptions& options)
    : own_pool_(pool == nullptr ? elastic_pool(options) : nullptr),
      pool_(PoolAccess::pool(pool != nullptr ? *pool : *own_pool_)),
      owns_pool_(pool == nullptr) {
  if (owns_pool_) return;
  if (options.on_error) {
    throw_invalid("on_error", "set", "errors go to the on_error of the pool that you passed");
  }
  if (options.metrics && pool_->monitor() == nullptr) {
    throw_invalid("metrics", "true",
                  "the pool that you passed was made without PoolOptions::metrics");
  }
}

}  // namespace crewpool::detail
