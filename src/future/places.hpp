#pragma once

// The places on serial executors that async bodies hold. They travel with the context, so that a
// step finds its body's place however many executors lie between the two.

#include <crewpool/future/detail/executor_hooks.hpp>
#include <crewpool/task/context.hpp>

namespace crewpool::detail {

// Adds a place to the calling thread's context while the result lives.
ContextBinding enter_place(ExecutorHooks& place);

// The place in the calling thread's context that is still held on that executor, if any.
Ref<ExecutorHooks> place_held_on(const void* identity) noexcept;

bool is_under_a_place() noexcept;
// Calls break_cycle() for the holder of each place.
void break_cycles_through(FutureState& awaited) noexcept;

}  // namespace crewpool::detail
