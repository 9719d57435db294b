#include "checker/mutants.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <string>
#include <tuple>

#include "checker/threads.hpp"

namespace model {
namespace {

constexpr std::array<std::string_view, 6> order_names{"relaxed", "consume", "acquire",
                                                      "release", "acq_rel", "seq_cst"};

std::string_view weakened;
std::memory_order weaker_order;
std::map<std::tuple<int, const char*, const char*, std::memory_order>, std::memory_order> reached;

}  // namespace

void weaken(std::string_view mutant) {
  weakened = mutant.substr(0, mutant.rfind(':'));
  const auto* name = std::ranges::find(order_names, mutant.substr(weakened.size() + 1));
  weaker_order = static_cast<std::memory_order>(name - order_names.begin());
  hold_often_at(std::stoi(std::string(mutant.substr(mutant.find(':') + 1))));
}

std::memory_order ordering_at(Place at, const char* operation, std::memory_order order) {
  if (order == std::memory_order_relaxed || at.line == 0) return order;
  const auto [entry, is_new] = reached.try_emplace({at.line, at.file, operation, order}, order);
  if (is_new) {
    std::string name = std::string(at.file) + ':' + std::to_string(at.line) + ':' + operation + ':';
    name += order_names[static_cast<std::size_t>(order)];
    std::printf("reached %s\n", name.c_str());
    if (!weakened.empty() && name.ends_with(weakened)) entry->second = weaker_order;
  }
  return entry->second;
}

}  // namespace model
