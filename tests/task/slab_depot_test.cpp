#include "task/slab_depot.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <random>
#include <span>
#include <vector>

namespace crewpool::detail {
namespace {

constexpr std::size_t bytes_each = 80;

// Static, as in the library: a depot keeps its empty slabs for good.
constinit SlabDepot depot;

// In the order in which a shelf hands them out.
std::vector<void*> take_slab() {
  std::array<void*, SlabDepot::slab_objects> objects{};
  const auto count = static_cast<std::ptrdiff_t>(depot.take(bytes_each, objects));
  return {objects.rend() - count, objects.rend()};
}

TEST(SlabDepot, HandsOutAlignedObjectsInAddressOrderHoweverTheyCameBack) {
  const std::vector<void*> first = take_slab();
  ASSERT_GE(first.size(), SlabDepot::slab_objects / 2);
  std::uintptr_t end_of_last = 0;
  for (void* object : first) {
    const auto address = reinterpret_cast<std::uintptr_t>(object);
    EXPECT_EQ(address % alignof(std::max_align_t), 0U);
    EXPECT_GE(address, end_of_last);
    end_of_last = address + bytes_each;
  }

  std::vector<void*> shuffled = first;
  std::shuffle(shuffled.begin(), shuffled.end(), std::mt19937(1));
  depot.give_back(bytes_each, shuffled);
  EXPECT_EQ(take_slab(), first);
  depot.give_back(bytes_each, first);
}

TEST(SlabDepot, FillsAPartlyUsedSlabBeforeAnEmptyOne) {
  const std::vector<void*> kept = take_slab();
  const std::vector<void*> emptied = take_slab();
  const std::vector<void*> gaps{kept[3], kept[40]};
  depot.give_back(bytes_each, gaps);
  depot.give_back(bytes_each, emptied);
  EXPECT_EQ(take_slab(), gaps);
  depot.give_back(bytes_each, kept);
}

TEST(SlabDepot, TakesBackEveryObjectOfEverySize) {
  static constinit std::array<SlabDepot, 41> depots;
  for (std::size_t size = 8; size <= 8 * depots.size(); size += 8) {
    SlabDepot& own = depots[size / 8 - 1];
    std::array<void*, SlabDepot::slab_objects> first{};
    std::array<void*, SlabDepot::slab_objects> again{};
    const std::size_t count = own.take(size, first);
    for (void* object : std::span(first).first(count)) std::memset(object, 0xFF, size);
    own.give_back(size, {first.data(), count});
    own.give_back(size, {again.data(), own.take(size, again)});
    EXPECT_EQ(again, first) << size;
  }
}

}  // namespace
}  // namespace crewpool::detail
