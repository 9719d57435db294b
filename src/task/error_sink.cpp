#include "task/error_sink.hpp"

#include <crewpool/task/errors.hpp>

#include <cstdio>

#include "task/make_error.hpp"
#include "task/quotes.hpp"

namespace crewpool::detail {
namespace {

void print(const std::string& pool, const char* what, const std::exception_ptr& error) noexcept {
  try {
    const std::string where = pool.empty() ? "" : "pool " + in_quotes(pool) + ": ";
    std::fputs(("crewpool: " + where + what + in_quotes(describe(error)) + "\n").c_str(), stderr);
  } catch (...) {
    std::fputs("crewpool: unhandled exception, and no memory to describe it\n", stderr);
  }
}

}  // namespace

[[gnu::noinline]] void ErrorSink::report(const std::exception_ptr& error) const noexcept {
  if (!handler) return print(pool, "unhandled exception: ", error);
  try {
    handler(error);
  } catch (...) {
    print(pool, "on_error threw: ", caught());
  }
}

std::exception_ptr caught() noexcept {
  if (std::exception_ptr error = std::current_exception()) return error;
  return make_error<std::runtime_error>("crewpool: an exception from another language");
}

std::string describe(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& known) {
    return known.what();
  } catch (...) {
    return "not a std::exception";
  }
}

}  // namespace crewpool::detail
