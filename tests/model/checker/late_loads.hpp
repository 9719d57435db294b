#pragma once

// Load buffering: C++ lets a relaxed load see a store that comes after it, unless the load happens
// before that store. Threads here run in program order, so this takes hindsight.
//
// A scout, a copy of the process, plays an execution and notes such pairs of a load and a store.
// Another copy replays it with one load given its store's value. If every access and every atomic
// write is the same up to that store, then nothing so far depended on the load, and it might as
// well have been done now: the replay goes on, and its faults count. Otherwise it is dropped, so no
// value comes out of thin air.

#include <cstdint>

#include "checker/atomics.hpp"
#include "checker/relacy.hpp"

namespace model::late_loads {

// Call it as an execution begins. It returns in the scout, then in each replay, then in the caller.
void explore();
bool in_a_copy();
// A copy ends with its execution, and a replay with any fault that comes before its store.
void end_copy();
void end_unconfirmed_replay();

// Whatever a thread does that another could observe.
void note(std::uint64_t deed);

// These follow the operation. The first returns the value that the thread is to see.
std::uint64_t after_relaxed_load(relacy::History& word, std::uint64_t value, Place at);
void after_read(const relacy::History& word);
void after_write(relacy::History& word, std::uint64_t value);

}  // namespace model::late_loads
