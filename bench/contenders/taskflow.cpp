#include <taskflow/taskflow.hpp>
// After the main header.
#include <taskflow/algorithm/for_each.hpp>

#include <cstddef>
#include <utility>

#include "workloads/fork_join.hpp"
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

  void enter(const auto& work) { executor_.async(work).get(); }

  void invoke(const auto& f, const auto& g) {
    tf::TaskGroup group = executor_.task_group();
    group.silent_async(g);
    f();
    group.corun();
  }

  void nested_for(std::size_t count, const auto& body) {
    if (count == 0) return;
    tf::Taskflow loop = loop_of(count, body);
    executor_.corun(loop);
  }

  void parallel_for(std::size_t count, const auto& body) {
    executor_.run(loop_of(count, body)).get();
  }

 private:
  static tf::Taskflow loop_of(std::size_t count, const auto& body) {
    using Range = tf::IndexRange<std::size_t>;
    tf::Taskflow loop;
    loop.for_each_by_index(Range(0, count, 1), [body](const Range& range) {
      for (std::size_t i = range.begin(); i < range.end(); ++i) body(i);
    });
    return loop;
  }

  tf::Executor executor_;
};

}  // namespace

int main(int argc, char** argv) {
  return bench::contender_main(argc, argv,
                               {bench::pool_rows<Pool>(), bench::lifecycle_row<Pool>(),
                                bench::fork_join_rows<Pool>(), bench::loop_latency_row<Pool>()});
}
