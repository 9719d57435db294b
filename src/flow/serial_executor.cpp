#include <crewpool/flow/serial_executor.hpp>

#include "flow/lane_hooks.hpp"
#include "flow/lanes.hpp"
#include "future/places.hpp"

namespace crewpool::detail {

LaneExecutor::LaneExecutor(ThreadPool& pool, const SerialOptions& options,
                           std::optional<std::size_t> concurrency)
    : lanes_(std::make_shared<Lanes>(pool, options)) {
  if (concurrency) set_concurrency(*concurrency);
}

void LaneExecutor::set_concurrency(std::size_t concurrency) const {
  lanes_->set_concurrency(concurrency);
}
std::shared_ptr<FlowSource> LaneExecutor::source() const { return lanes_; }

void LaneExecutor::post(std::size_t key, Task&& task) { lanes_->post(key, task); }
bool LaneExecutor::offer(std::size_t key, LazyTask build) { return lanes_->offer(key, build); }
Ref<ExecutorHooks> LaneExecutor::hooks(std::size_t key) const {
  return Ref<LaneHooks>(new LaneHooks(lanes_, key));
}

Ref<ExecutorHooks> LaneExecutor::hooks_for_steps() const {
  Ref<ExecutorHooks> place = place_held_on(static_cast<const JobQueue*>(lanes_.get()));
  return place ? std::move(place) : hooks(0);
}

std::size_t LaneExecutor::queued() const { return lanes_->queued(); }
std::size_t LaneExecutor::busy_keys() const { return lanes_->busy_keys(); }

}  // namespace crewpool::detail
