#pragma once

namespace model {

struct Scenario {
  const char* name;
  void (*body)();
  const char* fault = "";  // what the checker must find in it
  double effort = 1;       // scales the number of executions
};

bool add_scenario(const Scenario& scenario);

}  // namespace model
