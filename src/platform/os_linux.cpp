#include <link.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <ctime>
#include <limits>
#include <new>
#include <span>
#include <system_error>
#include <utility>

#include "platform/origin.hpp"
#include "platform/os.hpp"
#include "platform/utf8.hpp"

namespace crewpool::detail::os {
namespace {

void check(int error, const char* call) {
  if (error != 0) throw std::system_error(error, std::generic_category(), call);
}

// glibc takes a thread's thread-locals, and its own records, out of the stack that was asked for.
constinit std::size_t thread_locals_size = 0;
[[gnu::constructor(101)]] void measure_thread_locals() {
  const auto add = [](dl_phdr_info* module, std::size_t, void*) {
    for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      if (segment.p_type == PT_TLS) thread_locals_size += segment.p_memsz + 2 * segment.p_align;
    }
    return 0;
  };
  dl_iterate_phdr(add, nullptr);
}

std::size_t with_overhead(std::size_t stack_size) noexcept {
  const std::size_t overhead = thread_locals_size + smallest_stack();
  return std::min(stack_size, SIZE_MAX - overhead) + overhead;
}

class PosixThread final : public Thread {
 public:
  PosixThread(std::function<void()> body, std::size_t stack_size) {
    auto owned = std::make_unique<Body>(with_programs_settings(std::move(body)));
    pthread_attr_t attributes;
    check(pthread_attr_init(&attributes), "pthread_attr_init");
    int error =
        stack_size == 0 ? 0 : pthread_attr_setstacksize(&attributes, with_overhead(stack_size));
    if (error == 0) error = pthread_create(&handle_, &attributes, enter, owned.get());
    pthread_attr_destroy(&attributes);
    check(error, "pthread_create");
    [[maybe_unused]] const auto* owned_by_the_thread = owned.release();
  }

  ~PosixThread() override {
    if (!joined_) pthread_detach(handle_);
  }

  void join() override { joined_ = pthread_join(handle_, nullptr) == 0; }

 private:
  using Body = std::function<void()>;

  static void* enter(void* owned) {
    const std::unique_ptr<Body> body(static_cast<Body*>(owned));
    (*body)();
    return nullptr;
  }

  pthread_t handle_{};
  bool joined_ = false;
};

// On a 32-bit system the plain call takes 32-bit times, whatever the C library's timespec holds.
#ifdef SYS_futex_time64
constexpr long futex_call = SYS_futex_time64;
#else
constexpr long futex_call = SYS_futex;
#endif
struct KernelTime {
  std::int64_t seconds;
  std::int64_t nanoseconds;
};

// FUTEX_WAIT_BITSET takes an absolute time: by default on CLOCK_MONOTONIC, as steady_clock is.
bool futex_wait(const Word& word, std::uint32_t expected, std::chrono::nanoseconds deadline,
                int clock_flag) noexcept {
  const auto nanos = deadline.count();
  if (nanos <= 0) return false;
  const KernelTime until{nanos / std::nano::den, nanos % std::nano::den};
  const KernelTime* timeout = deadline == std::chrono::nanoseconds::max() ? nullptr : &until;
  return syscall(futex_call, &word, FUTEX_WAIT_BITSET_PRIVATE | clock_flag, expected, timeout,
                 nullptr, FUTEX_BITSET_MATCH_ANY) == 0 ||
         errno != ETIMEDOUT;
}

// Before main(): once a process has a second thread, this takes tens of milliseconds.
[[gnu::constructor(101)]] void register_for_fences() {
  syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

}  // namespace

bool wait(const Word& word, std::uint32_t expected, Instant deadline) noexcept {
  return futex_wait(word, expected, deadline.time_since_epoch(), 0);
}

bool wait(const Word& word, std::uint32_t expected, WallInstant deadline) noexcept {
  return futex_wait(word, expected, deadline.time_since_epoch(), FUTEX_CLOCK_REALTIME);
}

void wake(const Word* word, Whom whom) noexcept {
  syscall(futex_call, word, FUTEX_WAKE_PRIVATE, whom == Whom::one ? 1 : INT_MAX);
}

AlarmClock::AlarmClock() noexcept
    : handle_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)), origin_(Origin::current()) {}

AlarmClock::~AlarmClock() {
  if (handle_ >= 0) close(handle_);
}

// A time of zero turns it off.
bool AlarmClock::set(Instant time) const noexcept {
  if (handle_ < 0 || Origin::is_inherited(origin_)) return false;
  const std::int64_t nanos =
      time == never ? 0 : std::max<std::int64_t>(time.time_since_epoch().count(), 1);
  itimerspec setting{};
  setting.it_value.tv_sec = static_cast<std::time_t>(
      std::min<std::int64_t>(nanos / std::nano::den, std::numeric_limits<std::time_t>::max()));
  setting.it_value.tv_nsec = nanos % std::nano::den;
  return timerfd_settime(handle_, TFD_TIMER_ABSTIME, &setting, nullptr) == 0;
}

void AlarmClock::wait() const noexcept {
  std::uint64_t expirations = 0;
  [[maybe_unused]] const auto bytes = read(handle_, &expirations, sizeof expirations);
}

bool fence_all_threads() noexcept {
  return syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}

std::int64_t coarse_tick() noexcept {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return std::int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

void* allocate_pages(std::size_t bytes) {
  // All of it is about to be written, and one call costs less than a fault a page.
  constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
  return pages;
}

void free_pages(void* pages, std::size_t bytes) noexcept {
  // Neighbouring mappings merge, and a process at its limit of mappings cannot split one.
  if (munmap(pages, bytes) != 0) madvise(pages, bytes, MADV_DONTNEED);
}

void* allocate_aligned(std::size_t bytes, std::size_t alignment) {
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, bytes) != 0) throw std::bad_alloc();
  return memory;
}

void free_aligned(void* memory, std::size_t /*alignment*/) noexcept { std::free(memory); }

std::size_t schedulable_cpus() noexcept {
  std::array<cpu_set_t, 8> mask{};  // one set holds 1,024 CPUs; the kernel allows 8,192
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) {
    return std::max(1U, std::thread::hardware_concurrency());
  }
  return static_cast<std::size_t>(CPU_COUNT_S(sizeof mask, mask.data()));
}

std::unique_ptr<Thread> start_thread(std::function<void()> body, std::size_t stack_size) {
  return std::make_unique<PosixThread>(std::move(body), stack_size);
}

std::size_t smallest_stack() noexcept { return static_cast<std::size_t>(PTHREAD_STACK_MIN); }

void name_this_thread(const std::string& stem, std::uint64_t number) noexcept {
  constexpr std::size_t longest = 15;
  std::array<char, 24> suffix{'-'};
  const auto suffix_size = static_cast<std::size_t>(
      std::to_chars(suffix.data() + 1, &suffix.back(), number).ptr - suffix.data());
  const std::size_t kept = shortened(stem, longest - std::min(longest, suffix_size)).size();
  std::array<char, longest + suffix.size()> name{};
  std::ranges::copy(suffix, std::copy_n(stem.begin(), kept, name.begin()));
  prctl(PR_SET_NAME, name.data());
}

}  // namespace crewpool::detail::os
