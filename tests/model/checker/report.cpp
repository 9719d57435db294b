#include "checker/report.hpp"

#include <execinfo.h>

#include <array>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <span>

#include "checker/image.hpp"
#include "checker/late_loads.hpp"
#include "checker/threads.hpp"

namespace model {
namespace {

const char* traced_scenario = "";
std::uint64_t traced_execution = 0;
std::array<Event, 2048> events;
std::size_t event_count = 0;

}  // namespace

void begin_trace(const char* scenario, std::uint64_t execution) {
  traced_scenario = scenario;
  traced_execution = execution;
  event_count = 0;
}

void trace(const Event& event) { events[event_count++ % events.size()] = event; }

void print_code(const char* label, const void* code) {
  if (image::holds(code)) std::printf("%s @%#tx\n", label, image::offset_of(code) - 1);
}

void print_stack(unsigned thread) {
  std::array<void*, 64> frames{};
  const auto depth = static_cast<std::size_t>(backtrace(frames.data(), frames.size()));
  std::printf("thread %u:\n", thread);
  for (const void* frame : std::span(frames).first(depth)) print_code("   ", frame);
}

void fail(const char* fault) {
  late_loads::end_unconfirmed_replay();
  print_stack(current_thread());
  for (std::size_t i = event_count - std::min(event_count, events.size()); i < event_count; ++i) {
    const Event& event = events[i % events.size()];
    std::printf("trace %u %-16s %14p %#18" PRIx64 " %s:%d\n", event.thread, event.what,
                event.address, event.value, event.file, event.line);
  }
  std::printf("FAILED %s, execution %" PRIu64 ": %s\n", traced_scenario, traced_execution, fault);
  std::fflush(stdout);
  std::_Exit(1);
}

}  // namespace model
