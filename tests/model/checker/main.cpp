// Lists the scenarios, or runs one until it fails. run.py is the way to call it.

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string_view>
#include <vector>

#include "checker/image.hpp"
#include "checker/memory.hpp"
#include "checker/mutants.hpp"
#include "checker/relacy.hpp"
#include "checker/report.hpp"
#include "checker/scenario.hpp"
#include "checker/threads.hpp"

namespace model {
namespace {

struct Entry {
  const char* name;
  void (*body)();
  const char* fault;
};

std::vector<Entry>& scenarios() {
  static std::vector<Entry> all;
  return all;
}

Entry chosen;
std::uint64_t seed;
std::uint64_t executions_begun = 0;

void begin_execution() {
  begin_trace(chosen.name, ++executions_begun);
  image::restore_statics();
  memory::begin();
  begin_threads(seed << 32U | executions_begun, chosen.body);
}

void run(std::uint64_t executions) {
  std::set_terminate([] { fail("std::terminate"); });
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGABRT}) {
    std::signal(signal, [](int) { fail("crash"); });
  }
  image::capture(reinterpret_cast<const void*>(chosen.body));
  relacy::simulate(executions, begin_execution, [](unsigned thread) {
    if (run_thread(thread)) memory::end();
  });
}

}  // namespace

Scenario::Scenario(const char* name, void (*body)(), const char* fault) {
  scenarios().push_back({name, body, fault});
}

}  // namespace model

// Arguments: none, or SCENARIO EXECUTIONS SEED [MUTANT].
int main(int count, char** arguments) {
  for (const model::Entry& entry : model::scenarios()) {
    if (count < 4) {
      std::printf("%s %s\n", entry.name, entry.fault);
    } else if (entry.name == std::string_view(arguments[1])) {
      model::chosen = entry;
      model::seed = std::strtoull(arguments[3], nullptr, 10);
      if (count > 4) model::weaken(arguments[4]);
      model::run(std::strtoull(arguments[2], nullptr, 10));
      return 0;
    }
  }
  return count < 4 ? 0 : 2;
}
