#include <crewpool/compose/serial_executor.hpp>

#include "compose/lanes.hpp"

namespace crewpool::detail {

LaneJob::LaneJob(std::shared_ptr<Lanes> lanes, std::size_t key) noexcept
    : lanes_(std::move(lanes)), key_(key) {}

LaneJob::~LaneJob() = default;

// It cannot go before the tasks ahead of it, so a waiting worker runs those too.
bool LaneJob::help() { return !settled() && lanes_->run_until(key_, *this); }

LaneExecutor::LaneExecutor(ThreadPool& pool, const SerialOptions& options)
    : lanes_(std::make_shared<Lanes>(pool, options)) {}

void LaneExecutor::post(std::size_t key, Task&& task) { lanes_->post(key, task); }
bool LaneExecutor::offer(std::size_t key, LazyTask build) { return lanes_->offer(key, build); }
std::size_t LaneExecutor::queued() const { return lanes_->queued(); }
std::size_t LaneExecutor::busy_keys() const { return lanes_->busy_keys(); }

}  // namespace crewpool::detail
