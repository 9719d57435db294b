#include "task/slab_depot.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <vector>

namespace crewpool::detail {
namespace {

constexpr std::size_t object_size = 88;

// Static, as in the library: a depot keeps its empty slabs for good.
constinit SlabDepot depot;

// In the order in which a shelf hands them out.
std::vector<void*> take_slab() {
  std::array<void*, SlabDepot::slab_objects> objects{};
  const auto count = static_cast<std::ptrdiff_t>(depot.take(object_size, objects));
  return {objects.rend() - count, objects.rend()};
}

TEST(SlabDepot, HandsOutAlignedObjectsInAddressOrderHoweverTheyCameBack) {
  const std::vector<void*> first = take_slab();
  ASSERT_EQ(first.size(), SlabDepot::slab_objects);
  std::uintptr_t end_of_last = 0;
  for (void* object : first) {
    const auto address = reinterpret_cast<std::uintptr_t>(object);
    EXPECT_EQ(address % alignof(std::max_align_t), 0U);
    EXPECT_GE(address, end_of_last);
    end_of_last = address + object_size;
  }

  std::vector<void*> shuffled = first;
  std::shuffle(shuffled.begin(), shuffled.end(), std::mt19937(1));
  depot.give_back(shuffled);
  EXPECT_EQ(take_slab(), first);
  depot.give_back(first);
}

TEST(SlabDepot, FillsAPartlyUsedSlabBeforeAnEmptyOne) {
  const std::vector<void*> kept = take_slab();
  const std::vector<void*> emptied = take_slab();
  const std::vector<void*> gaps{kept[3], kept[40]};
  depot.give_back(gaps);
  depot.give_back(emptied);
  EXPECT_EQ(take_slab(), gaps);
  depot.give_back(kept);
}

}  // namespace
}  // namespace crewpool::detail
