#pragma once

// What the library asks of the operating system, apart from thread_settings.hpp. os_linux.cpp is
// the tuned back end, and os_portable.cpp needs only the standard library.

#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/duration.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <thread>

namespace crewpool::detail::os {

using Word = Atomic<std::uint32_t>;

// Sleeps while `word` holds `expected`. May return early. False once the deadline has passed.
CREWPOOL_API bool wait(const Word& word, std::uint32_t expected, Instant deadline) noexcept;
// The same on the wall clock. A step of that clock moves the end of the wait with it.
bool wait(const Word& word, std::uint32_t expected, WallInstant deadline) noexcept;
enum class Whom { one, all };
// Wakes those who wait on `word`. Only the address is used, so the word may already be gone.
CREWPOOL_API void wake(const Word* word, Whom whom = Whom::all) noexcept;

// A sleep whose end other threads can move, without waking the sleeper for that.
class AlarmClock {
 public:
  AlarmClock() noexcept;
  ~AlarmClock();  // NOLINT(performance-trivially-destructible): it is not, on Linux
  AlarmClock(const AlarmClock&) = delete;
  AlarmClock& operator=(const AlarmClock&) = delete;

  // Replaces the last setting, even if that has come. False if the system has no such clock to
  // give, and in the child of a fork, which shares it with the parent.
  [[nodiscard]] bool set(Instant time) const noexcept;
  // After set() has succeeded. May return early.
  void wait() const noexcept;

 private:
  [[maybe_unused]] int handle_ = -1;
  [[maybe_unused]] std::uint8_t origin_ = 0;
};

// Has every thread of the process pass a full memory fence, at some point during the call. Its
// partner needs only std::atomic_signal_fence. False if the system cannot do that.
[[nodiscard]] bool fence_all_threads() noexcept;

// A number that changes every few milliseconds, and is far cheaper to read than a clock where the
// system offers that.
std::int64_t coarse_tick() noexcept;

// Memory that goes back to the system when freed, whatever lies around it on the heap.
void* allocate_pages(std::size_t bytes);
void free_pages(void* pages, std::size_t bytes) noexcept;
// Heap memory whose size, unlike with aligned `new`, is not rounded up. Throws std::bad_alloc.
void* allocate_aligned(std::size_t bytes, std::size_t alignment);
void free_aligned(void* memory, std::size_t alignment) noexcept;

// The CPUs that the calling thread may be scheduled on, whatever its quota.
CREWPOOL_API std::size_t schedulable_cpus() noexcept;

// Has later calls of fork() call these.
struct ForkHandlers {
  void (*before)() = nullptr;
  void (*in_parent)() = nullptr;
  void (*in_child)() = nullptr;
};
void around_forks(ForkHandlers handlers) noexcept;
// Makes later calls of fork() advance Origin::current() in the child.
void watch_forks() noexcept;

// A started thread. Destroying it unjoined lets it run on.
class Thread {
 public:
  virtual ~Thread() = default;
  virtual void join() = 0;
};

// Throws std::system_error. A stack size of 0 is the system's default. No exception handler lies
// below `body`, so an escaping exception terminates at its throw site.
std::unique_ptr<Thread> start_thread(std::function<void()> body, std::size_t stack_size);
// The least that start_thread accepts, or SIZE_MAX where stacks cannot be sized.
std::size_t smallest_stack() noexcept;

// Calls `start`, and makes the threads that it starts block asynchronous signals.
void with_signals_blocked(const std::function<void()>& start);

// For start_thread(). The result undoes what the new thread has inherited of the library's own
// settings, and then calls `body`.
std::function<void()> with_programs_settings(std::function<void()> body);

// Its destructor may find the thread's thread-locals as new: MinGW can free them first.
struct ThreadOwned {
  virtual ~ThreadOwned() = default;
  std::unique_ptr<ThreadOwned> next;  // belongs to delete_at_thread_exit()
};
// Has the calling thread delete `object` when it ends, though perhaps not when it ends the process.
// False if the system has no memory for it.
[[nodiscard]] bool delete_at_thread_exit(ThreadOwned* object) noexcept;

// Names the calling thread `<stem>-<number>`, shortening the stem to fit.
void name_this_thread(const std::string& stem, std::uint64_t number) noexcept;
// Asks for the calling thread's timed waits to end on time rather than be batched.
void sharpen_timeouts() noexcept;

// Takes over the standard thread that `start` returns. Null if that is empty.
template <class Start>
std::unique_ptr<Thread> adopt(Start start) {
  struct Adopted final : Thread {
    ~Adopted() override {
      if (thread.joinable()) thread.detach();
    }
    void join() override { thread.join(); }
    std::thread thread;
  };
  auto adopted = std::make_unique<Adopted>();  // first: nothing may throw once the thread runs
  adopted->thread = start();
  return adopted->thread.joinable() ? std::move(adopted) : nullptr;
}

}  // namespace crewpool::detail::os
