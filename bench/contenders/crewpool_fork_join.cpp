#include <crewpool/crewpool.hpp>

#include <cstddef>

#include "workloads/fork_join.hpp"

namespace {

// The caller works too, and counts as one of the threads.
struct Pool : crewpool::ThreadPool {
  using ThreadPool::ThreadPool;

  static void enter(const auto& work) { work(); }
  void invoke(const auto& f, const auto& g) { crewpool::parallel_invoke(*this, f, g); }
  void nested_for(std::size_t count, const auto& body) { parallel_for(count, body); }
  void parallel_for(std::size_t count, const auto& body) {
    crewpool::parallel_for(*this, std::size_t{0}, count, body);
  }
};

}  // namespace

int main(int argc, char** argv) {
  return bench::contender_main(argc, argv,
                               {bench::fork_join_rows<Pool>(), bench::loop_latency_row<Pool>()});
}
