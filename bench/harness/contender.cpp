#include "harness/contender.hpp"

#include <unistd.h>

#include <exception>
#include <iostream>
#include <vector>

#include "harness/tally.hpp"

namespace bench {
namespace {

// A pool that loses a task would keep its row waiting for ever.
constexpr unsigned patience_seconds = 60;

void describe(const Rows& rows) {
  std::cout << contender_version << '\n';
  for (const auto& [name, measure] : rows) std::cout << name << '\n';
}

void run(const Rows& rows, const std::vector<std::string>& arguments) {
  const auto row = rows.find(arguments[0]);
  require(row != rows.end(), "no such row; run without arguments for a list");
  alarm(patience_seconds);
  if (arguments.size() > 1) {
    const double seconds = std::stod(arguments[1]);
    require(seconds >= 0 && seconds <= 3600, "SECONDS must be from 0 to 3600");
    set_sampling_time(std::chrono::duration<double>(seconds));
    alarm(patience_seconds + static_cast<unsigned>(seconds));
  }
  const Figures figures = row->second();
  tally::await(0);  // The pool is gone, so any surplus run shows by now.
  for (const auto& [metric, value] : figures) std::cout << metric << ' ' << value << '\n';
}

}  // namespace

int contender_main(int argc, char** argv, std::initializer_list<Rows> row_sets) {
  Rows rows;
  for (const Rows& set : row_sets) rows.insert(set.begin(), set.end());
  try {
    if (argc > 1) {
      run(rows, {argv + 1, argv + argc});
    } else {
      describe(rows);
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << argv[0] << ": " << error.what() << '\n';
    return 1;
  }
}

}  // namespace bench
