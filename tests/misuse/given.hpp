// What the statements in cases.txt work with.
#include <crewpool/crewpool.hpp>

#include <chrono>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

using namespace crewpool;
using namespace std::chrono_literals;

extern ThreadPool pool;
extern Scheduler scheduler;
extern TaskGroup group;
extern SerialExecutor serial;
extern KeyedExecutor<int> keyed;
extern Future<int> number;
extern Future<std::string> text;
extern Future<void> nothing;
extern SharedFuture<int> shared;
extern std::vector<Future<int>> numbers;
extern std::vector<int> values;

struct Pinned {
  std::mutex mutex;
  void operator()();
};
