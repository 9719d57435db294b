#include <crewpool/flow/serial_executor.hpp>

#include "flow/strand_hooks.hpp"
#include "flow/strands.hpp"
#include "future/places.hpp"
#include "platform/shared.hpp"

namespace crewpool::detail {

StrandExecutor::StrandExecutor(ThreadPool& pool, const SerialOptions& options,
                               std::optional<std::size_t> concurrency)
    : strands_(make_shared_object<Strands>(pool, options, concurrency)) {}

void StrandExecutor::set_concurrency(std::size_t concurrency) const {
  strands_->set_concurrency(concurrency);
}
std::shared_ptr<FlowSource> StrandExecutor::source() const { return strands_; }

void StrandExecutor::post(std::size_t key, Task&& task) { strands_->post(key, task); }
bool StrandExecutor::offer(std::size_t key, LazyTask build) { return strands_->offer(key, build); }
Ref<ExecutorHooks> StrandExecutor::hooks(std::size_t key) const {
  return Ref<StrandHooks>(new StrandHooks(strands_, key));
}

Ref<ExecutorHooks> StrandExecutor::hooks_for_steps() const {
  Ref<ExecutorHooks> place = place_held_on(static_cast<const JobQueue*>(strands_.get()));
  return place ? std::move(place) : hooks(0);
}

std::size_t StrandExecutor::queued() const { return strands_->stats().waiting; }
std::size_t StrandExecutor::busy_keys() const { return strands_->stats().in_use; }

}  // namespace crewpool::detail
