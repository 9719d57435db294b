#pragma once

// Finds data races, uses after free and leaks, from every access that the code under test makes.

#include <cstddef>

#include "checker/relacy.hpp"

namespace model::memory {

enum Kind : unsigned char { read = 0, write = 1, atomic_read = 2, atomic_write = 3 };

// Accesses outside an execution are ignored.
void begin();
void end();

// An atomic access comes after Relacy has seen the operation.
void access(const void* address, std::size_t size, Kind kind, const void* code);
// Null until the caller sets it, and again once a plain write has made a new atomic there.
relacy::History*& history_at(const void* address);

// What is allocated is not reused within the execution.
void* allocate(std::size_t size, std::size_t alignment, const void* code);
void deallocate(void* address, const void* code);
// For memory that comes from elsewhere, and may have had another use.
void forget(const void* address, std::size_t size);
// While a static is initialised, what is allocated may stay.
void count_static_initialisers(int change);

}  // namespace model::memory
