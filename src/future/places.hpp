#pragma once

// An async body keeps its place on a serial executor until its future settles. The places travel
// with the context, so that a step finds its body's place however many executors lie between the
// two. A holder that waits for a job which needs its place would deadlock: such a cycle is broken.

#include <crewpool/future/detail/executor_hooks.hpp>
#include <crewpool/task/context.hpp>

namespace crewpool::detail {

// Adds a place to the calling thread's context while the result lives.
ContextBinding enter_place(ExecutorHooks& place);

// The place in the calling thread's context that is still held on that executor, if any.
Ref<ExecutorHooks> place_held_on(const void* identity) noexcept;

bool is_under_a_place() noexcept;

// Call it before anything waits for `awaited`. If that leaves `holder` waiting for a task that
// needs its place, that task fails with std::logic_error. A step goes ahead under the place
// instead.
void break_cycle(FutureState& holder, FutureState& awaited) noexcept;
// The same for the holder of each place in the calling thread's context.
void break_cycles_through(FutureState& awaited) noexcept;
// The same for the tasks that the calling thread is in. That thread runs the steps itself.
void break_cycles_through_this_thread(FutureState& awaited);

}  // namespace crewpool::detail
