#pragma once

// Atomic operations as the C++ memory model allows them to go. Another thread may run before each.

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace model {

struct Word {
  const volatile void* address;
  std::size_t size;
};

// Where in the source the caller is. Line 0 stands for the standard library, which has no mutants.
struct Place {
  explicit Place(const char* caller_file = __builtin_FILE(), int caller_line = __builtin_LINE())
      : file(caller_file), line(caller_line) {}

  const char* file;
  int line;
};

enum class Operation { exchange, fetch_add, fetch_sub, fetch_and, fetch_or };

std::uint64_t load(Word word, std::memory_order order, Place at);
void store(Word word, std::uint64_t value, std::memory_order order, Place at);
// These two return the value that they found.
std::uint64_t modify(Word word, Operation operation, std::uint64_t operand, std::memory_order order,
                     Place at);
std::uint64_t compare_exchange(Word word, std::uint64_t expected, std::uint64_t next,
                               std::memory_order success, std::memory_order failure, Place at);
bool fails_spuriously();

// As a futex: sleeps if the word's latest value is `expected`. False once the deadline has passed.
bool wait_on(Word word, std::uint64_t expected, std::int64_t deadline);

}  // namespace model
