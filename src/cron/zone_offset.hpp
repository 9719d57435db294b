// Advice for a zone that was written as an offset from UTC.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace crewpool::cron {

// What to write instead, if `text` is like "+02:00", "-0500", "UTC+2" or "Z".
std::optional<std::string> advice_for_offset(std::string_view text);

}  // namespace crewpool::cron
