#include <crewpool/compose/step.hpp>

#include "pool/pool.hpp"

namespace crewpool::detail {

Step::Step() = default;
Step::~Step() = default;

void Step::start_after(FutureBase& input, ThreadPool& pool) {
  JobRef abandoned_on_a_throw(*this, JobRef::Stage::loose);
  if (!input.valid()) throw_no_state();
  Pool* target = PoolAccess::pool(pool).get();
  dress_for(target);
  abandoned_on_a_throw.detach();
  aim_at(FutureAccess::take_state(input), target);
  start(target);
}

// Now, on the thread that asked for the step, and not on whichever one settles its input.
void Step::dress_for(Pool* pool) {
  if (pool != nullptr) return pool->dress(*this);
  if (this_thread.context == nullptr) return;
  Task envelope = contents();
  TaskAccess::context(envelope) = Context::current();
  wrap(std::move(envelope));
}

void Step::aim_at(Ref<FutureState> input, Pool* pool) noexcept {
  if (input && pool != nullptr) pool_ = another_ref(*pool);
  input_.set_first(std::move(input));
}

void Step::start(Pool* pool) noexcept {
  FutureState* source = input_.peek();
  if (source == nullptr) return run_on(pool);
  if (!source->listen(*this)) on_settled();
}

void Step::on_settled() noexcept {
  // Relaxed: the input's word orders this thread after the one that began to listen.
  if (stage_.load(relaxed) == Stage::forwarding) {
    if (still_running_.listen_for_a_body(*this)) return;
    finish(relay(input_.take()));
    return;
  }
  const Ref<Pool> pool = std::move(pool_);
  if (settled() || !runs_after(input_.peek()->outcome())) {
    Ref<FutureState> input = input_.take();
    return finish_unrun([&] { return relay(std::move(input)); });
  }
  stage_.store(Stage::released, release);  // pairs with drop_input()
  run_on(pool.get());
}

Outcome Step::relay(Ref<FutureState> input) noexcept {
  const RunningBody cannot_wait_for_itself(this);  // from the destructor of the input's value
  return store_result_from(*std::exchange(input, {}));
}

void Step::run_on(Pool* pool) noexcept {
  Task task = AcceptedJobRef(*this);
  if (pool == nullptr) {
    const ContextSwap not_the_settlers(Context{});
    const SideWork after_the_settlers_own;
    task();
  } else if (!pool->resume_work(task)) {
    if (pool->state() == RunState::running) on_refusal();
    job_of(task)->abandon(pool->rejection("could not take a continuation"));
  }
}

void Step::drop_input() noexcept {
  if (stage_.load(acquire) == Stage::released) input_.take();
}

void Step::finish_with(Ref<FutureState> inner) noexcept {
  note_ending(Outcome::value);
  stage_.store(Stage::forwarding, relaxed);  // published by listen()
  FutureState& source = *inner;
  if (!input_.await(*this, std::move(inner))) source.cancel(&still_running_);
  if (!source.listen(*this)) on_settled();
}

}  // namespace crewpool::detail
