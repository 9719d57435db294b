#include "support/support.hpp"

#include <fstream>
#include <stdexcept>

#ifdef __linux__
#include <sys/syscall.h>
#include <unistd.h>
#elifdef _WIN32
#include <windows.h>
// After it.
#include <tlhelp32.h>
#endif

namespace crewpool::test {
namespace {

#ifdef __linux__
long this_thread_id() { return syscall(SYS_gettid); }

bool is_asleep(long thread_id) {
  std::string line;
  getline(std::ifstream("/proc/self/task/" + std::to_string(thread_id) + "/stat"), line);
  return line.empty() || line.contains(") S ");
}
#else
long this_thread_id() { return 1; }
bool is_asleep(long) { return true; }
#endif

#ifdef _WIN32
DWORD threads_of_this_process() {
  const std::unique_ptr<void, decltype(&CloseHandle)> all(
      CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0), &CloseHandle);
  PROCESSENTRY32 process{};
  process.dwSize = sizeof process;
  for (BOOL found = Process32First(all.get(), &process); found;
       found = Process32Next(all.get(), &process)) {
    if (process.th32ProcessID == GetCurrentProcessId()) return process.cntThreads;
  }
  return 0;
}

// MinGW's runtime can hang if a thread ends while its process does, and nobody joins the last
// worker of a pool that its own task destroyed.
struct AwaitThreads : testing::Environment {
  void SetUp() override {
    SCOPED_TRACE("");  // its first use starts a thread of GoogleTest's, which stays
    at_start = threads_of_this_process();
  }
  void TearDown() override {
    EXPECT_TRUE(eventually([this] { return threads_of_this_process() <= at_start; }));
  }
  DWORD at_start = 0;
};
const auto* const await_threads = testing::AddGlobalTestEnvironment(new AwaitThreads);
#endif

}  // namespace

bool has_linux_back_end() {
#ifdef LINUX_BACK_END
  return true;
#else
  return false;
#endif
}

// Gate and Log notify under their lock, so that whoever they wake may destroy them.
void Gate::pass() {
  std::unique_lock lock(mutex_);
  ++arrivals_;
  changed_.notify_all();
  if (changed_.wait_for(lock, patience, [this] { return open_; })) return;
  ADD_FAILURE() << "a gate was never opened";
  open_ = true;
}

void Gate::open() {
  const std::lock_guard lock(mutex_);
  open_ = true;
  changed_.notify_all();
}

void Gate::await_arrivals(std::size_t count) {
  std::unique_lock lock(mutex_);
  if (changed_.wait_for(lock, patience, [&] { return arrivals_ >= count; })) return;
  ADD_FAILURE() << "only " << arrivals_ << " of " << count << " threads reached a gate";
}

void Meeting::attend() {
  const std::size_t enough = (arrivals_++ / threads_ + 1) * threads_;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (arrivals_ < enough) {
    ASSERT_TRUE(std::chrono::steady_clock::now() < deadline) << "too few threads came to a meeting";
    std::this_thread::yield();
  }
}

void Log::add(std::string entry) {
  const std::lock_guard lock(mutex_);
  entries_.push_back(std::move(entry));
  changed_.notify_all();
}

Strings Log::entries() const { return await(0); }

Strings Log::await(std::size_t count) const {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, patience, [&] { return entries_.size() >= count; })) {
    ADD_FAILURE() << "only " << entries_.size() << " of " << count << " entries were logged";
  }
  return entries_;
}

std::string Log::text() const {
  std::string text;
  for (const std::string& entry : entries()) text.append(text.empty() ? "" : " ").append(entry);
  return text;
}

std::function<void()> Log::adder(std::string entry) {
  return [this, entry = std::move(entry)] { add(entry); };
}

std::function<void(std::exception_ptr)> Log::error_handler() {
  return [this](const std::exception_ptr& error) { add(message_of(error)); };
}

void Sleeper::enrol() { thread_id_ = this_thread_id(); }

void Sleeper::await_sleep() const {
  EXPECT_TRUE(eventually([this] { return thread_id_ && is_asleep(thread_id_); }));
}

Background::Background(std::function<void()> call)
    : thread_([this, call = std::move(call)] {
        thread_id_ = this_thread_id();
        call();
        returned_ = true;
      }) {
  EXPECT_TRUE(eventually([this] { return returned_ || (thread_id_ && is_asleep(thread_id_)); }));
}

std::shared_ptr<void> on_destruction(std::function<void()> last_words) {
  return {nullptr, [last_words = std::move(last_words)](void*) { last_words(); }};
}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return true;
}

void let_pass(std::chrono::nanoseconds span) {
  const auto end = std::chrono::steady_clock::now() + span;
  while (std::chrono::steady_clock::now() <= end) std::this_thread::sleep_until(end);
}

void await_stop(const std::stop_token& token) {
  Gate stopped;
  const std::stop_callback on_stop(token, [&] { stopped.open(); });
  stopped.pass();
}

std::function<void()> thrower(std::string message) {
  return [message = std::move(message)] { throw std::runtime_error(message); };
}

std::string message_of(const std::exception_ptr& error) {
  if (!error) return "none";
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& known) {
    return known.what();
  } catch (...) {
    return "unknown";
  }
}

testing::AssertionResult contains(std::string_view text, std::string_view part) {
  if (text.contains(part)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << part << "' is not in '" << text << "'";
}

void occupy(ThreadPool& pool, Gate& gate, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) pool.execute(gate.blocker());
  gate.await_arrivals(count);
}

std::size_t fill(ThreadPool& pool, Gate& gate) {
  constexpr std::size_t far_too_many = 100'000;
  std::size_t admitted = 0;
  while (admitted < far_too_many && pool.try_execute(gate.blocker())) ++admitted;
  return admitted;
}

bool settles_at(const ThreadPool& pool, std::size_t count) {
  return eventually([&] { return pool.stats().threads == count; });
}

}  // namespace crewpool::test
