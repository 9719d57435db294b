// Users' bytes in messages and on terminals.
#pragma once

#include <crewpool/durable/job.hpp>

#include <exception>
#include <string>
#include <string_view>

namespace crewpool::durable::detail {

// Whether it is UTF-8 with no control character.
bool is_printable(std::string_view text);

// Writes a backslash, control characters and whatever is not UTF-8 as \\, \n, \r, \t or \xNN.
CREWPOOL_ADDON_API std::string escaped(std::string_view bytes);

// Whether it has the form of a connection string that may hold a password.
CREWPOOL_ADDON_API bool may_hold_password(std::string_view text);

// Replaces each `from` in `text`.
CREWPOOL_ADDON_API std::string replaced(std::string text, std::string_view from,
                                        std::string_view to);

std::string message_of(const std::exception_ptr& error);

}  // namespace crewpool::durable::detail
