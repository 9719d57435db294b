#pragma once

// The orderings that the code under test uses, each named `file:line:operation:order`. A mutant is
// such a name followed by `:weaker_order`.

#include <atomic>
#include <string_view>

#include "checker/atomics.hpp"

namespace model {

void weaken(std::string_view mutant);
// `order`, unless the mutant is here. Prints each ordering when it is first reached.
std::memory_order ordering_at(Place at, const char* operation, std::memory_order order);

}  // namespace model
