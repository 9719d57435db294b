// Plays the commands of scenarios.txt on crewpool. Player.java is its twin.

#include <crewpool/pool/thread_pool.hpp>
#include <crewpool/schedule/scheduler.hpp>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <iostream>
#include <iterator>
#include <map>
#include <mutex>
#include <sstream>

namespace crewpool::differential {
namespace {

using namespace std::chrono_literals;
using std::to_string;
using Words = std::vector<std::string>;

void await(const std::function<bool()>& condition) {
  for (const auto start = std::chrono::steady_clock::now(); !condition();) {
    if (std::chrono::steady_clock::now() - start > 2min) throw std::runtime_error("it hangs");
    std::this_thread::sleep_for(20us);
  }
}

std::string listed(const Words& items) {
  std::string text;
  for (const std::string& item : items) text.append(text.empty() ? "" : ",").append(item);
  return text;
}

// The tasks that are running, each until it is ended or asked to stop. Thread-safe.
class Stage {
 public:
  void perform(int id, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    const std::optional<bool>& succeeds = running_[id];
    changed_.wait(lock, stop, [&] { return succeeds.has_value(); });
    if (!running_.extract(id).mapped().value_or(true)) throw std::runtime_error("as scripted");
  }

  void end(std::size_t nth, bool succeeds) {
    std::unique_lock lock(mutex_);
    if (running_.empty()) return;
    const auto task = std::next(running_.begin(), static_cast<long>(nth % running_.size()));
    const int id = task->first;
    task->second = succeeds;
    changed_.notify_all();
    lock.unlock();
    await([&] { return !has(id); });
  }

  bool has(int id) {
    const std::lock_guard lock(mutex_);
    return running_.contains(id);
  }

  Words ids() {
    const std::lock_guard lock(mutex_);
    Words ids;
    for (const auto& task : running_) ids.push_back(to_string(task.first));
    return ids;
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<int, std::optional<bool>> running_;
};

class Player {
 public:
  Player() = default;
  ~Player() {
    if (scheduler_) scheduler_->shutdown_now();
    if (pool_) pool_->shutdown_now();
  }

  std::string answer(const Words& words) {
    std::string answer = "result=";
    try {
      answer += act(words);
    } catch (const Rejected&) {
      answer += "rejected";
    } catch (const std::invalid_argument&) {
      answer += "invalid";
    }
    if (words[0] == "pool") return answer;  // there may be none
    await([this] { return scheduler_ ? scheduler_at_rest() : pool_at_rest(); });

    const RunState state = scheduler_ ? scheduler_->state() : pool_->state();
    const Words running = stage_.ids();
    const char* const stopped = state == RunState::terminated ? "terminated" : "shutdown";
    answer += std::string(" state=") + (state == RunState::running ? "running" : stopped);
    answer += " running=" + listed(running) + " on_caller=" + listed(on_caller_);
    if (scheduler_) return answer + " queued=" + to_string(jobs_left() - running.size());
    const PoolStats stats = pool_->stats();
    return answer + " queued=" + to_string(stats.queued) + " threads=" + to_string(stats.threads) +
           " completed=" + to_string(stats.completed);
  }

 private:
  struct Handle {
    Future<void> of_task{};
    ScheduledFuture<void> of_job{};
    std::string outcome = "pending";
  };

  std::string act(const Words& words) {
    const std::string& command = words.at(0);
    const auto number = [&](std::size_t i) {
      return static_cast<std::size_t>(std::stol(words.at(i)));
    };
    if (command.starts_with("cancel")) return cancel(number(1)) ? "true" : "false";
    if (command == "prestart") return to_string(pool_->prestart());
    if (command == "shutdown_now") return to_string(shut_down_now());
    if (command == "threads_made") return to_string(threads_made_);
    if (command == "futures") return outcomes();

    const auto delay = [&] { return std::chrono::hours(number(1)); };
    const auto keep = [&](ScheduledFuture<void> job) { handles_.push_back({{}, std::move(job)}); };
    const std::map<std::string, std::function<void()>> others{
        {"pool", [&] { make_pool(number(1), number(2), number(3), words.at(4)); }},
        {"scheduler",
         [&] { scheduler_.emplace(make_pool(number(1), number(1), unbounded, "reject")); }},
        {"submit", [&] { submit(); }},
        {"execute", [&] { pool_->execute(task()); }},
        {"schedule", [&] { keep(scheduler_->schedule(delay(), task())); }},
        {"repeat", [&] { keep(scheduler_->schedule_with_fixed_delay(delay(), 1h, task())); }},
        {"finish", [&] { stage_.end(number(1), true); }},
        {"fail", [&] { stage_.end(number(1), false); }},
        {"resize", [&] { pool_->resize({number(1), number(2)}); }},
        {"keep_delayed", [&] { scheduler_->set_run_delayed_after_shutdown(number(1) > 0); }},
        {"keep_periodic", [&] { scheduler_->set_run_periodic_after_shutdown(number(1) > 0); }},
        {"shutdown", [&] { scheduler_ ? scheduler_->shutdown() : pool_->shutdown(); }},
        {"no_more_threads", [&] { makes_threads_ = false; }}};
    others.at(command)();
    return "ok";
  }

  ThreadPool& make_pool(std::size_t core, std::size_t max, std::size_t capacity,
                        const std::string& policy) {
    const std::map<std::string, WhenFull> policies{{"reject", WhenFull::reject},
                                                   {"caller_runs", WhenFull::caller_runs},
                                                   {"discard", WhenFull::discard},
                                                   {"discard_oldest", WhenFull::discard_oldest}};
    return pool_.emplace(PoolOptions{.core_threads = core,
                                     .max_threads = max,
                                     .queue_capacity = capacity,
                                     .keep_alive = 1h,
                                     .when_full = policies.at(policy),
                                     .on_error = [](const std::exception_ptr&) {},
                                     .thread_factory =
                                         [this](std::function<void()> body) {
                                           if (!makes_threads_) return std::thread();
                                           ++threads_made_;
                                           return std::thread(std::move(body));
                                         }});
  }

  std::function<void(std::stop_token)> task() {
    return [this, id = ++tasks_](const std::stop_token& stop) {
      std::this_thread::get_id() == caller_ ? on_caller_.push_back(to_string(id))
                                            : stage_.perform(id, stop);
    };
  }

  void submit() {
    Future<void> future = pool_->submit(task());
    // A task that is handed off shows nowhere until it starts.
    if (pool_->limits().queue_capacity == 0U)
      await([&] { return future.done() || stage_.has(tasks_); });
    handles_.push_back({std::move(future)});
  }

  Future<void>& future_of(Handle& handle) const {
    return scheduler_ ? handle.of_job : handle.of_task;
  }

  bool cancel(std::size_t nth) {
    return !handles_.empty() && future_of(handles_[nth % handles_.size()]).cancel_and_wait();
  }

  std::size_t shut_down_now() {
    if (scheduler_) {
      const std::size_t unrun = scheduler_->shutdown_now().size();
      await([this] { return scheduler_->state() == RunState::terminated; });
      return unrun;
    }
    std::vector<Task> unrun = pool_->shutdown_now();
    await([this] { return pool_->state() == RunState::terminated; });
    for (Task& task : unrun) task();
    return unrun.size();
  }

  std::string outcomes() {
    Words all;
    for (Handle& handle : handles_) {
      Future<void>& future = future_of(handle);
      if (future.valid() && future.done()) handle.outcome = outcome_of(future);
      all.push_back(handle.outcome);
    }
    return listed(all);
  }

  static std::string outcome_of(Future<void>& settled) try {
    settled.get();
    return "done";
  } catch (const Cancelled&) {
    return "cancelled";
  } catch (const Rejected&) {
    return "rejected";
  } catch (const std::runtime_error&) {
    return "failed";
  }

  // Each thread is in a task, or idle with no reason to take one or to leave.
  bool pool_at_rest() {
    const std::size_t running = stage_.ids().size();
    const PoolStats stats = pool_->stats();
    const RunState state = pool_->state();
    if (stats.active != running) return false;
    if (state != RunState::running) {
      return stats.threads == running && (running > 0 || state == RunState::terminated);
    }
    return stats.threads == running ||
           (stats.queued == 0 && stats.threads <= pool_->limits().max_threads);
  }

  bool scheduler_at_rest() {
    const std::size_t running = stage_.ids().size();
    const bool any_due = std::ranges::any_of(handles_, [](const Handle& handle) {
      return handle.of_job.next_due() && handle.of_job.remaining() <= 0s;
    });
    const RunState state = scheduler_->state();
    return (!any_due || running == pool_->limits().max_threads) &&
           pool_->stats().active == running &&
           (state == RunState::running || state == RunState::terminated || jobs_left() > 0);
  }

  std::size_t jobs_left() const {
    const SchedulerStats stats = scheduler_->stats();
    return stats.pending + stats.active;
  }

  const std::thread::id caller_ = std::this_thread::get_id();
  int tasks_ = 0;
  Words on_caller_;
  Stage stage_;
  std::vector<Handle> handles_;
  std::atomic<bool> makes_threads_ = true;
  std::atomic<int> threads_made_ = 0;
  std::optional<ThreadPool> pool_;
  std::optional<Scheduler> scheduler_;
};

}  // namespace
}  // namespace crewpool::differential

int main() {
  using namespace crewpool::differential;
  std::optional<Player> player;
  for (std::string line; getline(std::cin, line);) {
    std::istringstream text(line);
    const Words words(std::istream_iterator<std::string>(text), {});
    if (words.at(0) == "pool" || words.at(0) == "scheduler") player.emplace();
    std::cout << player->answer(words) << '\n' << std::flush;
  }
}
