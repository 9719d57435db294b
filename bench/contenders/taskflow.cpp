#include <taskflow/taskflow.hpp>

#include <cstddef>
#include <utility>

#include "workloads/pool.hpp"
#include "workloads/pool_features.hpp"

namespace {

class Pool {
 public:
  explicit Pool(std::size_t workers) : executor_(workers) {}

  template <class F>
  void execute(F task) {
    executor_.silent_async(std::move(task));
  }

  template <class F>
  auto submit(F task) {
    return executor_.async(std::move(task));
  }

 private:
  tf::Executor executor_;
};

}  // namespace

int main(int argc, char** argv) {
  return bench::contender_main(argc, argv,
                               {bench::pool_rows<Pool>(), bench::lifecycle_row<Pool>()});
}
