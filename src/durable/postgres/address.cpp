#include "durable/postgres/address.hpp"

#include <crewpool/durable/job.hpp>

#include <libpq-fe.h>

#include <algorithm>
#include <map>
#include <memory>

#include "durable/text.hpp"

namespace crewpool::durable::detail::pg {
namespace {

[[noreturn]] void refuse(const std::string& cause) {
  throw StoreError("crewpool: bad PostgreSQL connection string: " + cause);
}

// libpq's error message, up to where it begins to quote the address, which may hold a password.
std::string unquoted(std::string_view complaint) {
  if (complaint.starts_with("missing \"=\""))
    return "expected a postgresql:// URL or key=value pairs";
  const auto* end = std::ranges::find_if(complaint, [](char letter) {
    return !std::string_view(" -/").contains(letter) &&
           ((letter | 0x20) < 'a' || (letter | 0x20) > 'z');
  });
  std::string start(complaint.begin(), end);
  while (start.ends_with(' ')) start.pop_back();
  return start;
}

// libpq ends the password at the first @, unless a / comes before that.
void check_url(std::string_view rest) {
  const std::size_t last_at = rest.rfind('@');
  if (last_at != std::string_view::npos && rest.find_first_of("@/?") < last_at) {
    refuse("in a user name, password or value, write @ as %40, / as %2F and ? as %3F");
  }
}

using Options = std::map<std::string, std::string>;

Options parse(const std::string& address) {
  char* complaint = nullptr;
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(address.c_str(), &complaint), PQconninfoFree);
  const std::unique_ptr<char, void (*)(void*)> owner(complaint, PQfreemem);
  if (!options) refuse(complaint != nullptr ? unquoted(complaint) : "out of memory");
  Options given;
  for (const PQconninfoOption* each = options.get(); each->keyword != nullptr; ++each) {
    if (each->val != nullptr) given[each->keyword] = each->val;
  }
  return given;
}

bool lists_hosts(const std::string& keyword) {
  return keyword == "host" || keyword == "hostaddr" || keyword == "port";
}

}  // namespace

std::string checked_address(std::string_view given) {
  constexpr std::string_view blanks = " \t\r\n";
  given.remove_prefix(std::min(given.find_first_not_of(blanks), given.size()));
  std::string address(given.substr(0, given.find_last_not_of(blanks) + 1));
  // An empty address is usually an unset variable, and libpq would connect to its default server.
  if (address.empty()) refuse("it is empty; postgresql:// takes all from libpq's environment");
  if (address.contains('\0')) refuse("it holds a NUL");
  if (const std::size_t end = address.find("://"); end < address.find('=')) {
    for (std::size_t at = 0; at < end; ++at) address[at] |= 0x20;  // in lower case
    if (!address.starts_with("postgresql://") && !address.starts_with("postgres://")) {
      refuse("a URL must start with postgresql://");
    }
    check_url(std::string_view(address).substr(end + 3));
  }

  // With its host left out, a URL has its password where the port should be.
  if (parse(address)["port"].find_first_not_of("0123456789, ") != std::string::npos) {
    refuse("the port is not a number");
  }
  return address;
}

std::vector<std::string> rotations(const std::string& address) {
  Options options = parse(address);
  std::ptrdiff_t commas = 0;
  for (const auto& [keyword, value] : options) {
    if (lists_hosts(keyword)) commas = std::max(commas, std::ranges::count(value, ','));
  }
  std::vector<std::string> all{address};
  while (std::ssize(all) <= commas) {
    std::string& pairs = all.emplace_back();
    for (auto& [keyword, value] : options) {
      if (const std::size_t comma = value.find(',');
          lists_hosts(keyword) && comma != std::string::npos) {
        value = value.substr(comma + 1) + "," + value.substr(0, comma);
      }
      pairs += joined(keyword, "='", replaced(replaced(value, "\\", "\\\\"), "'", "\\'"), "' ");
    }
  }
  return all;
}

}  // namespace crewpool::durable::detail::pg
