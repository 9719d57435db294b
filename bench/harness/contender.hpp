// The command line that every contender offers:
//
//   EXE                 prints its version, then its rows, one to a line
//   EXE ROW [SECONDS]   prints "metric value" lines; SECONDS lengthens the sampling, for profilers
#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <string>

#include "harness/measure.hpp"

namespace bench {

using Rows = std::map<std::string, std::function<Figures()>>;

// The build defines it for each contender.
extern const char* const contender_version;

int contender_main(int argc, char** argv, std::initializer_list<Rows> row_sets);

}  // namespace bench
