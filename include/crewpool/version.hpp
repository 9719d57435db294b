#pragma once

// The one place where the version is written. The build reads it from here.

#include <string_view>

// NOLINTBEGIN(modernize-macro-to-enum): they are for #if
#define CREWPOOL_VERSION_MAJOR 0
#define CREWPOOL_VERSION_MINOR 2
#define CREWPOOL_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)

#define CREWPOOL_QUOTE(number) #number
#define CREWPOOL_DOTTED(a, b, c) CREWPOOL_QUOTE(a) "." CREWPOOL_QUOTE(b) "." CREWPOOL_QUOTE(c)

namespace crewpool {

/// The version of these headers, as "major.minor.patch". For `#if`, the parts are the macros
/// `CREWPOOL_VERSION_MAJOR`, `CREWPOOL_VERSION_MINOR` and `CREWPOOL_VERSION_PATCH`.
inline constexpr std::string_view version_string =
    CREWPOOL_DOTTED(CREWPOOL_VERSION_MAJOR, CREWPOOL_VERSION_MINOR, CREWPOOL_VERSION_PATCH);

}  // namespace crewpool

#undef CREWPOOL_DOTTED
#undef CREWPOOL_QUOTE
