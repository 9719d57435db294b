#pragma once

namespace model {

struct Scenario {
  const char* name;
  void (*body)();
  const char* fault = "";          // what the checker must find in it
  double effort = 1;               // scales the number of executions
  unsigned late_loads_every = 32;  // so many executions, one is explored for load buffering
  unsigned seconds = 20;           // of real time, after which one execution counts as hung
};

bool add_scenario(const Scenario& scenario);

}  // namespace model
