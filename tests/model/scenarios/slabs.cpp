// The allocator's hand-over between threads. A slab holds 3 objects, a depot 6 slabs, and a
// thread's magazine 16 objects. An object that has two owners shows as a data race, and one that
// never comes back as a leak.

#include <crewpool/platform/recycler.hpp>

#include <array>
#include <vector>

#include "platform/thresholds.hpp"
#include "scenarios/support.hpp"

namespace scenarios {
namespace {

struct Small : detail::Recycled {
  Small() { words.fill(this); }
  ~Small() { CHECK(words.front() == this && words.back() == this); }

  std::array<const void*, detail::largest_recycled / sizeof(void*)> words;
};
using Smalls = std::vector<std::unique_ptr<Small>>;

Smalls make_smalls(std::size_t count) {
  Smalls made(count);
  for (auto& small : made) small = std::make_unique<Small>();
  return made;
}

// On a thread that then ends, and so empties its magazine.
void on_a_thread(std::function<void()> body) { const Thread thread(std::move(body)); }

SCENARIO(objects_that_other_threads_free_come_back_to_one_owner_each) {
  detail::empty_slabs_kept = model::choose(2);
  std::array<Smalls, 2> halves;
  on_a_thread([&] {
    for (auto& small : make_smalls(4 * detail::objects_in_slab + 2)) {
      halves[model::choose(2)].push_back(std::move(small));
    }
  });
  {
    const Thread first([&] { halves[0].clear(); });
    const Thread second([&] { halves[1].clear(); });
    const Thread third([] { make_smalls(7); });
    on_a_thread([] { make_smalls(4); });
  }
  detail::empty_slabs_kept = 0;
  on_a_thread([] { make_smalls(1); });  // takes the slab that was kept
}

SCENARIO(a_thread_may_allocate_after_its_magazine_is_emptied) {
  struct Late {
    ~Late() { make_smalls(2); }
    Smalls held;
  };
  const auto use_late = [] {
    thread_local Late late;  // before the magazine, and so destroyed after it
    late.held = make_smalls(2);
  };
  at_once(use_late, use_late);
}

}  // namespace
}  // namespace scenarios
