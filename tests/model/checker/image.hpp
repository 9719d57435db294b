#pragma once

// The code under test is a shared library of its own, so that its statics can be put back before
// each execution, and each fiber can have a copy of its thread-locals.

#include <cstddef>
#include <vector>

namespace model::image {

// Finds the library that holds `code`, and remembers its statics as they are now.
void capture(const void* code);
void restore_statics();
void initialise_thread_locals(std::vector<std::byte>& copy);

bool holds(const void* code);
std::ptrdiff_t offset_of(const void* code);

}  // namespace model::image
