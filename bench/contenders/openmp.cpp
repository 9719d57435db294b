#include <cstddef>

#include "workloads/fork_join.hpp"

namespace {

class ForkJoin {
 public:
  explicit ForkJoin(std::size_t threads) : threads_(static_cast<int>(threads)) {}

  void enter(const auto& work) const {
#pragma omp parallel num_threads(threads_)
#pragma omp single
    work();
  }

  static void invoke(const auto& f, const auto& g) {
#pragma omp task shared(g)
    g();
    f();
#pragma omp taskwait
  }

  static void nested_for(std::size_t count, const auto& body) {
#pragma omp taskloop shared(body)
    for (std::size_t i = 0; i < count; ++i) body(i);
  }

  void parallel_for(std::size_t count, auto body) const {
#pragma omp parallel for num_threads(threads_) firstprivate(body)
    for (std::size_t i = 0; i < count; ++i) body(i);
  }

  void uneven_for(std::size_t count, auto body) const {
#pragma omp parallel for num_threads(threads_) firstprivate(body) schedule(dynamic)
    for (std::size_t i = 0; i < count; ++i) body(i);
  }

 private:
  int threads_;
};

}  // namespace

int main(int argc, char** argv) {
  return bench::contender_main(argc, argv, {bench::fork_join_rows<ForkJoin>()});
}
