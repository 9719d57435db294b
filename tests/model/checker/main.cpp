// Lists the scenarios, or runs some until one fails. run.py is the way to call it.

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string_view>
#include <vector>

#include "checker/image.hpp"
#include "checker/late_loads.hpp"
#include "checker/memory.hpp"
#include "checker/mutants.hpp"
#include "checker/relacy.hpp"
#include "checker/report.hpp"
#include "checker/scenario.hpp"
#include "checker/threads.hpp"

namespace model {
namespace {

std::vector<Scenario>& scenarios() {
  static std::vector<Scenario> all;
  return all;
}

Scenario chosen;
std::uint64_t seed;
std::uint64_t executions_begun = 0;

void begin_execution() {
  begin_trace(chosen.name, ++executions_begun);
  alarm(0);  // each copy keeps its own time, or one that hangs would outlive the original
  if (executions_begun % chosen.late_loads_every == 0) late_loads::explore();
  alarm(chosen.seconds);
  image::restore_statics();
  memory::begin();
  begin_threads(seed << 32U | executions_begun, chosen.body);
}

void prepare() {
  std::set_terminate([] { fail("std::terminate"); });
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGABRT}) {
    std::signal(signal, [](int) { fail("crash"); });
  }
  std::signal(SIGALRM, [](int) { fail("hang"); });
  image::capture(reinterpret_cast<const void*>(scenarios().front().body));
}

void run(std::string_view name, std::uint64_t executions) {
  const auto entry = std::ranges::find(scenarios(), name, &Scenario::name);
  if (entry == scenarios().end()) std::_Exit(2);
  chosen = *entry;
  executions_begun = 0;
  const double scaled = std::ceil(static_cast<double>(executions) * chosen.effort);
  relacy::simulate(static_cast<std::uint64_t>(scaled), begin_execution, [](unsigned thread) {
    if (!run_thread(thread)) return;
    memory::end();
    late_loads::end_copy();
  });
}

}  // namespace

bool add_scenario(const Scenario& scenario) {
  scenarios().push_back(scenario);
  return true;
}

}  // namespace model

// Arguments: none, or EXECUTIONS SEED MUTANT SCENARIO..., where the mutant may be empty.
int main(int count, char** arguments) {
  if (count < 5) {
    for (const model::Scenario& entry : model::scenarios()) {
      std::printf("%s %s\n", entry.name, entry.fault);
    }
    return 0;
  }
  model::seed = std::strtoull(arguments[2], nullptr, 10);
  if (*arguments[3] != 0) model::weaken(arguments[3]);
  model::prepare();
  for (int i = 4; i < count; ++i)
    model::run(arguments[i], std::strtoull(arguments[1], nullptr, 10));
}
