#pragma once

// Telling what went wrong. Code is named by its offset, as `@0x1234`, which run.py looks up.

#include <cstdint>

namespace model {

struct Event {
  unsigned thread;
  const char* what;
  const void* address = nullptr;
  std::uint64_t value = 0;
  const char* file = "";
  int line = 0;
};

void begin_trace(const char* scenario, std::uint64_t execution);
void trace(const Event& event);

void print_code(const char* label, const void* code);
void print_stack(unsigned thread);
// Prints the end of the trace and the caller's stack, and ends the process.
[[noreturn]] void fail(const char* fault);

}  // namespace model
