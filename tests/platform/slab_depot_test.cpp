#include "platform/slab_depot.hpp"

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

// In the order in which a magazine hands them out.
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

TEST(SlabDepot, GoesToTheSystemAtItsLimitAndTakesBothKindsBack) {
  static constinit SlabDepot limited;
  static constinit SlabIndex index;
  std::vector<void*> objects;
  for (std::size_t i = 0; i < most_slabs + 100; ++i) {
    EXPECT_EQ(index.is_full(), i >= most_slabs);
    std::array<void*, SlabDepot::slab_objects> taken{};
    const std::size_t count = limited.take(bytes_each, taken, &index);
    objects.append_range(std::span(taken).first(count));
  }
  const auto is_in_slab = [](void* object) {
    constexpr std::uintptr_t slab_bytes = 4096;
    return index.contains(reinterpret_cast<std::uintptr_t>(object) / slab_bytes * slab_bytes);
  };
  EXPECT_TRUE(is_in_slab(objects.front()));
  EXPECT_FALSE(is_in_slab(objects.back()));

  const auto per_slab =
      static_cast<std::size_t>(std::ranges::count_if(objects, is_in_slab)) / most_slabs;
  for (void* object : objects) limited.give_back(bytes_each, {&object, 1}, &index);
  EXPECT_EQ(std::ranges::count_if(objects, is_in_slab), empty_slabs_kept * per_slab);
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
