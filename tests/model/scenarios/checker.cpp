// Each kind of fault that the checker must find, and what it must not invent.

#include <unistd.h>

#include <semaphore>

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

// Each thread reads one flag and then writes the other. True if both saw the other's write.
bool both_see_ahead(std::memory_order read, std::memory_order write) {
  Atomic<bool> x;
  Atomic<bool> y;
  bool saw_x = false;
  bool saw_y = false;
  const auto read_then_write = [&](const Atomic<bool>& theirs, Atomic<bool>& mine, auto order) {
    const bool seen = theirs.load(order);
    mine.store(true, write);
    return seen;
  };
  at_once([&] { saw_x = read_then_write(x, y, relaxed); },
          [&] { saw_y = read_then_write(y, x, read); });
  return saw_x && saw_y;
}

SCENARIO(checker_finds_a_load_that_is_buffered, .fault = "check failed: !buffered",
         .late_loads_every = 1) {
  const bool buffered = both_see_ahead(relaxed, detail::release);
  CHECK(!buffered);
}

SCENARIO(checker_lets_no_load_see_a_store_that_it_happens_before, .effort = 0.25,
         .late_loads_every = 1) {
  CHECK(!both_see_ahead(detail::acquire, detail::release));
}

SCENARIO(checker_lets_no_load_see_a_store_that_depends_on_it, .effort = 0.25,
         .late_loads_every = 1) {
  Atomic<int> x;
  Atomic<int> y;
  at_once(
      [&] {
        const int seen = x.load(relaxed);
        y.store(seen + 1, relaxed);
        CHECK(seen == 0);
      },
      [&] { x.store(y.load(relaxed) != 0 ? 1 : 0, relaxed); });
}

SCENARIO(checker_keeps_the_loads_of_one_word_in_order, .effort = 0.25, .late_loads_every = 1) {
  Atomic<int> x;
  Atomic<int> y;
  at_once(
      [&] {
        const int first = x.load(relaxed);
        y.store(1, relaxed);
        CHECK(first <= x.load(relaxed));
      },
      [&] { x.store(1, relaxed); });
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

SCENARIO(checker_follows_a_wait_in_the_standard_library) {
  int data = 0;
  std::binary_semaphore written(0);
  const Thread writer([&] {
    data = 1;
    written.release();
  });
  written.acquire();
  CHECK(data == 1);
}

SCENARIO(checker_gives_up_on_a_wait_that_it_cannot_see, .fault = "hang", .seconds = 1) { pause(); }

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
