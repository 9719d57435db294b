#include "support/interposers.hpp"

#include <crewpool/platform/recycler.hpp>

#include <dlfcn.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <new>
#include <utility>

namespace crewpool::test {

// NOLINTBEGIN(misc-use-internal-linkage): the labels give these the C library's names
int allocate_aligned(void** memory, std::size_t alignment, std::size_t size) asm("posix_memalign");
void* map(void* at, std::size_t size, int access, int flags, int file, off_t from) asm("mmap");
int create_thread(void* id, void* attributes, void* body, void* data) asm("pthread_create");
int read_clock(clockid_t clock, timespec* time) asm("clock_gettime");
long call_kernel(long call, long a, long b, long c, const timespec* d, long e,
                 long f) asm("syscall");
// NOLINTEND(misc-use-internal-linkage)

namespace {

// Relaxed throughout, so that these add no ordering that could hide a race.
constexpr auto relaxed = std::memory_order_relaxed;

constinit thread_local std::size_t heap_requests = 0;
constinit std::atomic<unsigned> scarce{0};
constinit std::atomic<std::int64_t> grants_left{0};
constinit std::atomic<std::int64_t> refusals{0};
constinit std::atomic<std::int64_t> wall_offset{0};

bool refuses(Resource resource) {
  if ((scarce.load(relaxed) & static_cast<unsigned>(resource)) == 0) return false;
  const std::int64_t left = grants_left.fetch_sub(1, relaxed);
  return left <= 0 && left > -refusals.load(relaxed);
}

void* allocate(std::size_t size, std::align_val_t alignment) noexcept {
  void* memory = nullptr;
  const auto boundary = std::max(static_cast<std::size_t>(alignment), alignof(std::max_align_t));
  while (allocate_aligned(&memory, boundary, size) != 0) {
    const std::new_handler handler = std::get_new_handler();
    if (handler == nullptr) return nullptr;
    handler();
  }
  return memory;
}

// The definition that `Ours` hides. It has no static guard, since those call syscall().
template <auto Ours>
auto hidden_by(const char* name) {
  static constinit std::atomic<void*> next{nullptr};
  if (next.load(relaxed) == nullptr) next.store(dlsym(RTLD_NEXT, name), relaxed);
  return reinterpret_cast<decltype(Ours)>(next.load(relaxed));
}

}  // namespace

std::size_t allocations() { return heap_requests; }

Shortage::Shortage(Resource resource, std::int64_t granted, std::int64_t refused) {
  grants_left.store(granted, relaxed);
  refusals.store(refused, relaxed);
  scarce.store(static_cast<unsigned>(resource), relaxed);
}

Shortage::~Shortage() { scarce.store(0, relaxed); }

bool Shortage::struck() { return grants_left.load(relaxed) < 0; }

struct Hoard::Held {
  Held* next;
  std::size_t size;
};

template <class Slabs>
Hoard::Held* Hoard::take_all() {
  const Shortage only_spares(Resource::heap);
  Held* first = nullptr;
  for (std::size_t size = sizeof(Held); size <= 512; size += 8) {
    try {
      for (;;) first = ::new (Slabs::operator new(size)) Held{first, size};
    } catch (const std::bad_alloc&) {
    }
  }
  return first;
}

template <class Slabs>
void Hoard::give_back(Held* next) {
  while (next != nullptr) {
    Held* held = std::exchange(next, next->next);
    Slabs::operator delete(held, held->size);
  }
}

Hoard::Hoard()
    : ordinary_(take_all<detail::Recycled>()), bulk_(take_all<detail::RecycledInBulk>()) {}

Hoard::~Hoard() {
  give_back<detail::Recycled>(ordinary_);
  give_back<detail::RecycledInBulk>(bulk_);
}

void step_wall_clock(std::chrono::seconds by) { wall_offset.fetch_add(by.count(), relaxed); }

int allocate_aligned(void** memory, std::size_t alignment, std::size_t size) {
  ++heap_requests;
  if (refuses(Resource::heap)) return ENOMEM;
  return hidden_by<allocate_aligned>("posix_memalign")(memory, alignment, size);
}

void* map(void* at, std::size_t size, int access, int flags, int file, off_t from) {
  if (!refuses(Resource::pages)) return hidden_by<map>("mmap")(at, size, access, flags, file, from);
  errno = ENOMEM;
  return MAP_FAILED;  // NOLINT(performance-no-int-to-ptr)
}

int create_thread(void* id, void* attributes, void* body, void* data) {
  if (refuses(Resource::threads)) return EAGAIN;
  return hidden_by<create_thread>("pthread_create")(id, attributes, body, data);
}

int read_clock(clockid_t clock, timespec* time) {
  const int result = hidden_by<read_clock>("clock_gettime")(clock, time);
  if (clock == CLOCK_REALTIME) time->tv_sec += wall_offset.load(relaxed);
  return result;
}

long call_kernel(long call, long a, long b, long c, const timespec* d, long e, long f) {
  const auto kernel = hidden_by<call_kernel>("syscall");
  if (call != SYS_futex || (b & FUTEX_CLOCK_REALTIME) == 0 || d == nullptr) {
    return kernel(call, a, b, c, d, e, f);
  }
  // The kernel knows nothing of our steps, so look at the clock every millisecond.
  for (const timespec slice{0, 1'000'000};;) {
    const long result = kernel(call, a, FUTEX_WAIT_PRIVATE, c, &slice, 0, 0);
    if (result == 0 || errno != ETIMEDOUT) return result;
    timespec now{};
    read_clock(CLOCK_REALTIME, &now);
    if (std::pair(now.tv_sec, now.tv_nsec) >= std::pair(d->tv_sec, d->tv_nsec)) return result;
  }
}

}  // namespace crewpool::test

// Each form that is used, since those of a sanitizer do not call one another.
void* operator new(std::size_t size, std::align_val_t alignment) {
  if (void* memory = crewpool::test::allocate(size, alignment)) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t size) { return operator new(size, std::align_val_t{1}); }
void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  return crewpool::test::allocate(size, std::align_val_t{1});
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void* memory, const std::nothrow_t&) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }
