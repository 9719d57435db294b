// Users' bytes in messages and on terminals.
#pragma once

#include <crewpool/durable/job.hpp>

#include <concepts>
#include <exception>
#include <string>
#include <string_view>

namespace crewpool::durable::detail {

// Whether it is UTF-8 with no control character.
bool is_printable(std::string_view text);

// Writes a backslash, control characters and whatever is not UTF-8 as \\, \n, \r, \t or \xNN.
CREWPOOL_ADDON_API std::string escaped(std::string_view bytes);

// Changes only ASCII letters, whatever the locale.
inline std::string lower_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return text;
}

// Whether it has the form of a connection string that may hold a password.
CREWPOOL_ADDON_API bool may_hold_password(std::string_view text);

// Replaces each `from` in `text`.
CREWPOOL_ADDON_API std::string replaced(std::string text, std::string_view from,
                                        std::string_view to);

// Text and whole numbers, end to end. std::format would add seconds to each library's build.
template <class... Parts>
std::string joined(const Parts&... parts) {
  const auto text_of = []<class Part>(const Part& part) {
    if constexpr (std::integral<Part>) {
      return std::to_string(part);
    } else {
      return std::string_view(part);
    }
  };
  std::string text;
  (text.append(text_of(parts)), ...);
  return text;
}

std::string message_of(const std::exception_ptr& error);

}  // namespace crewpool::durable::detail
