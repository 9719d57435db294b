#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace crewpool::durable::detail::pg {

// A connection string without the blanks around it. Throws StoreError, and quotes none of it, if it
// is malformed, or if libpq would take part of a password for something that its errors do quote.
std::string checked_address(std::string_view given);

// A checked address once for each of its hosts, with that host first and the rest in turn.
std::vector<std::string> rotations(const std::string& address);

}  // namespace crewpool::durable::detail::pg
