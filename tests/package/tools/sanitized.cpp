// With no argument, a correct program whose plain data crosses threads only through crewpool. With
// one, it makes the mistake of that name.

#include <crewpool/pool/parallel_for.hpp>
#include <crewpool/pool/thread_pool.hpp>
#include <crewpool/schedule/scheduler.hpp>

#include <array>
#include <atomic>
#include <chrono>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;

// Waiting for it orders nothing, and so hides nothing.
class Signal {
 public:
  void raise() { is_raised_.store(true, std::memory_order_relaxed); }
  void await() const {
    while (!is_raised_.load(std::memory_order_relaxed)) std::this_thread::yield();
  }

 private:
  std::atomic<bool> is_raised_{false};
};

bool shares_data_correctly(crewpool::ThreadPool& pool) {
  crewpool::ContextLocal<std::string> request;
  crewpool::ContextLocal<int> round;
  std::vector<std::size_t> lengths(200);
  for (std::size_t& length : lengths) {
    const auto outer = request.set(std::string(40, 'r'));
    pool.execute([&] { static_cast<void>(std::string(*request.get())); });
    const auto inner = round.set(1);
    pool.execute(
        [&, text = std::string(60, 't')] { length = text.size() + request.get()->size(); });
  }
  pool.wait_idle();
  crewpool::parallel_for(pool, std::size_t{0}, lengths.size(),
                         [&](std::size_t i) { ++lengths[i]; });
  std::size_t sum = 0;
  for (const std::size_t& length : lengths) sum += pool.submit([&] { return length; }).get();

  crewpool::Scheduler scheduler(pool);
  scheduler.schedule(1ms, [&] { ++sum; }).get();
  Signal started;
  std::size_t last = 0;
  auto series = scheduler.schedule_at_fixed_rate(0s, 1h, [&](const std::stop_token& stop) {
    started.raise();
    while (!stop.stop_requested()) std::this_thread::yield();
    sum += last;
  });
  started.await();
  last = 1;
  series.cancel_and_wait();
  return sum == 200 * 101 + 2;
}

int race(crewpool::ThreadPool& pool) {
  int count = 0;
  Signal written;
  Signal done;
  pool.execute([&] { ++count, written.raise(), done.await(); });
  written.await();
  ++count;
  done.raise();
  pool.wait_idle();
  return count;
}

template <std::size_t Size>
int use_a_capture_after_its_task(crewpool::ThreadPool& pool) {
  const volatile char* dangling = nullptr;
  pool.execute([&dangling, capture = std::array<char, Size>()] { dangling = capture.data(); });
  pool.wait_idle();
  return *dangling;
}

int use_a_capture_after_its_future(crewpool::ThreadPool& pool) {
  const volatile char* dangling =
      pool.submit([capture = std::array<char, 8>()] { return capture.data(); }).get();
  pool.wait_idle();
  return *dangling;
}

}  // namespace

int main(int count, char** arguments) {
  const std::string_view mistake = count > 1 ? arguments[1] : "";
  crewpool::ThreadPool pool(2);
  if (mistake == "race") return race(pool);
  if (mistake == "small") return use_a_capture_after_its_task<8>(pool);
  if (mistake == "large") return use_a_capture_after_its_task<200>(pool);
  if (mistake == "future") return use_a_capture_after_its_future(pool);
  return shares_data_correctly(pool) ? 0 : 1;
}
