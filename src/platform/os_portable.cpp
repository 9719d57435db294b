#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <new>

#include "platform/os.hpp"
#include "platform/thread_settings.hpp"

namespace crewpool::detail::os {
namespace {

// Words share a fixed set of condition variables, chosen by address, so that waking a word that is
// gone touches nothing of its owner's.
struct Bucket {
  std::mutex mutex;
  std::condition_variable changed;
};

using Buckets = std::array<Bucket, 251>;

// Not on the heap, since waiting cannot fail; and never destroyed, to outlive every static pool.
Buckets& buckets() {
  alignas(Buckets) static std::array<std::byte, sizeof(Buckets)> room;
  static auto& all = *::new (room.data()) Buckets;
  return all;
}

Bucket& bucket_of(const Word* word) {
  return buckets()[std::hash<const Word*>{}(word) % buckets().size()];
}

// The parent's buckets remember threads that the child does not have. This is registered before
// the program's own fork handlers, which may use a pool.
[[gnu::constructor(101)]] void renew_buckets_after_forks() {
  buckets();  // now, so that no fork finds them half made
  around_forks({.in_child = [] { ::new (&buckets()) Buckets; }});
}

constexpr std::align_val_t page_alignment{false_sharing_range};

template <class Time>
bool wait_on_clock(const Word& word, std::uint32_t expected, Time deadline) noexcept {
  const Time start = Time::clock::now();
  if (deadline <= start) return false;
  Bucket& bucket = bucket_of(&word);
  std::unique_lock lock(bucket.mutex);
  if (word.load(relaxed) != expected) return true;  // ordered by the mutex that wake() takes
  // Some standard libraries overflow on far deadlines.
  bucket.changed.wait_until(lock, std::min<Time>(deadline, start + std::chrono::hours(24 * 30)));
  return Time::clock::now() < deadline;
}

}  // namespace

bool wait(const Word& word, std::uint32_t expected, Instant deadline) noexcept {
  return wait_on_clock(word, expected, deadline);
}

bool wait(const Word& word, std::uint32_t expected, WallInstant deadline) noexcept {
  return wait_on_clock(word, expected, deadline);
}

void wake(const Word* word, Whom) noexcept {
  Bucket& bucket = bucket_of(word);
  {
    const std::lock_guard after_the_waiters_check(bucket.mutex);
  }
  bucket.changed.notify_all();
}

std::int64_t coarse_tick() noexcept {
  return now().time_since_epoch() / std::chrono::milliseconds(4);
}

void* allocate_pages(std::size_t bytes) { return ::operator new(bytes, page_alignment); }

void free_pages(void* pages, std::size_t) noexcept { ::operator delete(pages, page_alignment); }

void* allocate_aligned(std::size_t bytes, std::size_t alignment) {
  return ::operator new(bytes, std::align_val_t{alignment});
}

void free_aligned(void* memory, std::size_t alignment) noexcept {
  ::operator delete(memory, std::align_val_t{alignment});
}

std::size_t schedulable_cpus() noexcept {
  return std::max(1U, std::thread::hardware_concurrency());
}

std::unique_ptr<Thread> start_thread(std::function<void()> body, std::size_t) {
  return adopt([&] { return std::thread(std::move(body)); });
}

std::size_t smallest_stack() noexcept { return SIZE_MAX; }

ThreadSettings current_settings() noexcept {
  ThreadSettings settings;
  get_float_mode(settings.float_mode);
  return settings;
}

ThreadSettings settings_for_workers(bool) noexcept { return current_settings(); }

void adopt_settings(const ThreadSettings& wanted, const ThreadSettings* inherited) noexcept {
  if (inherited == nullptr ||
      same_float_mode(current_settings().float_mode, inherited->float_mode)) {
    set_float_mode(wanted.float_mode);
  }
}

// The standard library offers none of these.
std::uintptr_t stack_end() noexcept { return 0; }
void with_signals_blocked(const ThreadSettings&, const std::function<void()>& start) { start(); }
bool fence_all_threads() noexcept { return false; }
AlarmClock::AlarmClock() noexcept = default;
AlarmClock::~AlarmClock() = default;
// NOLINTNEXTLINE(readability-convert-member-functions-to-static): not on Linux
bool AlarmClock::set(Instant) const noexcept { return false; }
void AlarmClock::wait() const noexcept {}
void with_signals_blocked(const std::function<void()>& start) { start(); }
std::function<void()> with_programs_settings(std::function<void()> body) { return body; }
void name_this_thread(const std::string&, std::uint64_t) noexcept {}
void sharpen_timeouts() noexcept {}

}  // namespace crewpool::detail::os
