#pragma once

namespace model {

// A static one of these adds a scenario. With a `fault`, the checker must find that in it.
struct Scenario {
  Scenario(const char* name, void (*body)(), const char* fault = "");
};

}  // namespace model
