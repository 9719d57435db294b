// The calls that the compiler puts into the code under test. It is built with -fsanitize=thread,
// which reports every access, but is linked with these in place of the sanitizer's library.

#include <cstdint>
#include <new>

#include "checker/atomics.hpp"
#include "checker/memory.hpp"

#define CALLER __builtin_return_address(0)

namespace {

namespace memory = model::memory;
using Order = std::memory_order;

const model::Place standard_library("std", 0);

}  // namespace

#define ACCESS(name, size, kind) \
  void __tsan_##name(void* address) { memory::access(address, size, memory::kind, CALLER); }
#define ACCESSES(size) ACCESS(read##size, size, read) ACCESS(write##size, size, write)

#define MODIFY(bits, name)                                                                     \
  std::uint##bits##_t __tsan_atomic##bits##_##name(void* address, std::uint##bits##_t operand, \
                                                   Order order) {                              \
    return static_cast<std::uint##bits##_t>(model::modify(                                     \
        {address, sizeof operand}, model::Operation::name, operand, order, standard_library)); \
  }
#define COMPARE_EXCHANGE(bits, strength)                                                     \
  bool __tsan_atomic##bits##_compare_exchange_##strength(                                    \
      void* address, std::uint##bits##_t* expected, std::uint##bits##_t next, Order success, \
      Order failure) {                                                                       \
    const std::uint64_t wanted = *expected;                                                  \
    *expected = static_cast<std::uint##bits##_t>(model::compare_exchange(                    \
        {address, sizeof next}, wanted, next, success, failure, standard_library));          \
    return *expected == wanted;                                                              \
  }
#define ATOMICS(bits)                                                                       \
  std::uint##bits##_t __tsan_atomic##bits##_load(void* address, Order order) {              \
    return static_cast<std::uint##bits##_t>(                                                \
        model::load({address, (bits) / 8}, order, standard_library));                       \
  }                                                                                         \
  void __tsan_atomic##bits##_store(void* address, std::uint##bits##_t value, Order order) { \
    model::store({address, sizeof value}, value, order, standard_library);                  \
  }                                                                                         \
  MODIFY(bits, exchange)                                                                    \
  MODIFY(bits, fetch_add)                                                                   \
  MODIFY(bits, fetch_sub)                                                                   \
  MODIFY(bits, fetch_and)                                                                   \
  MODIFY(bits, fetch_or)                                                                    \
  COMPARE_EXCHANGE(bits, weak)                                                              \
  COMPARE_EXCHANGE(bits, strong)

extern "C" {

ACCESSES(1)
ACCESSES(2)
ACCESSES(4)
ACCESSES(8)
ACCESSES(16)
ATOMICS(8)
ATOMICS(32)
ATOMICS(64)

void __tsan_init() {}
void __tsan_read_range(void* address, std::size_t size) {
  memory::access(address, size, memory::read, CALLER);
}
void __tsan_write_range(void* address, std::size_t size) {
  memory::access(address, size, memory::write, CALLER);
}
void __tsan_vptr_update(void** pointer, void* table) {
  if (*pointer != table)
    memory::access(static_cast<void*>(pointer), sizeof table, memory::write, CALLER);
}
void __tsan_atomic_signal_fence(Order) {}

}  // extern "C"

void* operator new(std::size_t size) { return memory::allocate(size, 16, CALLER); }
void* operator new[](std::size_t size) { return memory::allocate(size, 16, CALLER); }
void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  return memory::allocate(size, 16, CALLER);
}
void* operator new(std::size_t size, std::align_val_t alignment) {
  return memory::allocate(size, static_cast<std::size_t>(alignment), CALLER);
}

void operator delete(void* block) noexcept { memory::deallocate(block, CALLER); }
void operator delete[](void* block) noexcept { memory::deallocate(block, CALLER); }
void operator delete(void* block, std::size_t) noexcept { memory::deallocate(block, CALLER); }
void operator delete[](void* block, std::size_t) noexcept { memory::deallocate(block, CALLER); }
void operator delete(void* block, std::align_val_t) noexcept { memory::deallocate(block, CALLER); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept {
  memory::deallocate(block, CALLER);
}
