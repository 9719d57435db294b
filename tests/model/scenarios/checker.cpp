// Each kind of fault that the checker must find.

#include "scenarios/support.hpp"

namespace scenarios {
namespace {

SCENARIO(checker_finds_a_store_that_is_buffered, .fault = "check failed: saw_x || saw_y") {
  Atomic<bool> x;
  Atomic<bool> y;
  bool saw_x = false;
  bool saw_y = false;
  const auto write_then_read = [](Atomic<bool>& mine, const Atomic<bool>& theirs) {
    mine.store(true, detail::release);
    return theirs.load(detail::acquire);
  };
  at_once([&] { saw_y = write_then_read(x, y); }, [&] { saw_x = write_then_read(y, x); });
  CHECK(saw_x || saw_y);
}

SCENARIO(checker_finds_data_published_without_order, .fault = "data race") {
  int data = 0;
  Count written;
  const Thread writer([&] {
    data = 1;
    written.add();
  });
  written.await();
  CHECK(data == 1);
}

SCENARIO(checker_finds_a_lost_wake_up_behind_a_timeout, .fault = "deadlock") {
  detail::os::Word word;
  at_once([&] { detail::os::wait(word, 0, detail::now() + 20ms); },
          [&] { word.store(1, relaxed); });
}

SCENARIO(checker_finds_a_use_after_free, .fault = "use after free") {
  auto count = std::make_unique<Count>();
  const Thread late([gone = count.get()] { gone->add(); });
  count.reset();
}

SCENARIO(checker_finds_a_leak, .fault = "leak") {
  struct Cycle {
    std::shared_ptr<Cycle> self;
  };
  const auto cycle = std::make_shared<Cycle>();
  cycle->self = cycle;
}

SCENARIO(checker_finds_a_spin_without_end, .fault = "livelock") {
  for (const Count never_raised; never_raised.read() == 0;) std::this_thread::yield();
}

}  // namespace
}  // namespace scenarios
