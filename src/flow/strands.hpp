#pragma once

// The machinery behind the serial executors. A strand is the waiting tasks of one key, and exists
// only while it has some. It then has one turn, which is either in the pool's queue or being taken
// by a worker, so its tasks never overlap.
//
// A task that returns a future holds the strand until that settles. Meanwhile only its own steps
// run, and with none to run the strand is parked: it has no turn.
//
// A limited executor has up to so many strands, which take their tasks one at a time from one
// backlog.
//
// Submitters append under a lock. The worker takes the whole list at once, and counts the tasks
// that it starts on a cache line of its own, which submitters read only when the strands look full.
//
//   strands.cpp       tasks coming in
//   strand_runs.cpp  tasks going out

#include <crewpool/flow/serial_executor.hpp>

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "flow/strand_hooks.hpp"
#include "platform/wait_list.hpp"
#include "pool/pool.hpp"

namespace crewpool::detail {

class Strands final : public JobQueue,
                      public FlowSource,
                      public std::enable_shared_from_this<Strands> {
 public:
  Strands(ThreadPool& pool, const SerialOptions& options);

  void post(std::size_t key, Task& task);
  bool offer(std::size_t key, LazyTask build);
  // Runs a strand here until `goal` has settled, if this is a worker and the strand awaits one.
  bool run_until(std::size_t key, FutureState& goal) noexcept;
  // Admits a step, past the capacity if need be. `ahead` gets the holder that it must wait for.
  bool resume(const StrandHooks& through, Task& step, Ref<FutureState>& ahead) noexcept;

  struct Holder {
    Ref<FutureState> job;
    const StrandHooks* through = nullptr;
  };
  Holder holder_of(std::size_t key) noexcept;  // the one that all its waiting tasks wait for
  std::vector<Ref<FutureState>> holders(std::size_t key, const StrandHooks& except);
  // Whether the strand `running` is one that could run the tasks of `key`, and whether no other
  // could.
  bool serves(std::size_t running, std::size_t key) const noexcept {
    return is_limited_ || running == key;
  }
  bool is_serial() noexcept;

  void set_concurrency(std::size_t concurrency);
  FlowStats stats() override;
  bool disowned() override { return false; }  // its tasks keep it, and its series, alive
  // By the strand's running task. False if that has a holder already.
  bool hold(StrandHooks& through, FutureState& job) noexcept;
  void let_overtake(std::size_t key, Job& step) noexcept;
  void release(std::size_t key) noexcept;

  Pool& pool() const noexcept { return *pool_; }
  std::size_t queued();
  std::size_t busy_keys();

 private:
  using Lock = std::unique_lock<Mutex>;
  class DrainTask;

  struct Entry : Recycled {
    Task task;
    Entry* next = nullptr;
  };

  // A singly linked list, so that appending writes only to the entry before.
  class Entries {
   public:
    Entries() = default;
    Entries(const Entries&) = delete;
    Entries& operator=(const Entries&) = delete;
    ~Entries() {
      while (pop()) continue;
    }

    bool empty() const noexcept { return first_ == nullptr; }
    Entry* first() const noexcept { return first_; }
    void push(std::unique_ptr<Entry> entry) noexcept {
      *end_ = entry.release();
      end_ = &(*end_)->next;
    }
    std::unique_ptr<Entry> pop() noexcept {
      if (empty()) return nullptr;
      std::unique_ptr<Entry> entry(first_);
      first_ = std::exchange(entry->next, nullptr);
      if (empty()) end_ = &first_;
      prefetch_to_write(first_);
      return entry;
    }
    void append(Entries& other) noexcept {
      if (other.empty()) return;
      *end_ = std::exchange(other.first_, nullptr);
      end_ = std::exchange(other.end_, &other.first_);
    }

    void prepend(Entries& other) noexcept {
      other.append(*this);
      append(other);
    }

   private:
    Entry* first_ = nullptr;
    Entry** end_ = &first_;
  };

  struct Strand {
    Entries& runnable() noexcept { return holder != nullptr ? steps : waiting; }

    Entries waiting;
    Entries steps;  // the holder's
    FutureState* holder = nullptr;
    StrandHooks* held_through = nullptr;
    bool parked = false;
    std::size_t promised = 0;  // tasks that offer() is building, which its turn waits for
    std::uint64_t turn = 0;  // the number of the turn that is in the pool's queue; 0 while it runs
    std::vector<Ref<FutureState>> wanted;  // by workers that could not run them, and may be asleep
  };

  // strands.cpp
  std::pair<Strand*, bool> emplace(std::size_t key);
  Strand* find(std::size_t key) noexcept;
  Strand& source_of(Strand& strand) noexcept { return is_limited_ ? backlog_ : strand; }
  bool open_strand(Lock& lock) noexcept;
  void open_strands(Lock& lock, std::size_t most) noexcept;

  bool has_room() noexcept;
  std::int64_t waiting() const noexcept;
  void take_place_when_full(Lock& lock);
  bool await_place();
  void append(Lock& lock, std::size_t key, std::unique_ptr<Entry>& entry);
  void free_place() noexcept;
  void job_stopped(QueuedJob& job, StateWord before) noexcept override;
  void forget_cancelled() noexcept;

  // strand_runs.cpp
  void unlock_and_tell_waiting_workers(Lock& lock, Strand& strand) noexcept;
  void go_on_without_turn(Lock& lock, std::size_t key, Strand& strand) noexcept;
  bool queue_turn(Lock& lock, std::size_t key, Strand& strand) noexcept;
  Strand* claim_turn(std::size_t key, std::optional<std::uint64_t> number) noexcept;
  enum class Start { run, skip_one };
  void take_turn(std::size_t key, std::uint64_t number, Start start) noexcept;
  template <class GivesWay>
  void drive(Lock& lock, std::size_t key, Strand& strand, GivesWay gives_way) noexcept;
  static Ref<StrandHooks> take_batch(Strand& strand, Entries& batch) noexcept;
  void return_to_backlog(Lock& lock, Strand& strand, bool is_held) noexcept;
  void leave(Lock& lock, std::size_t key, Strand& strand) noexcept;
  void skip(Lock& lock, Strand& strand) noexcept;
  bool has_more(Lock& lock, Strand& strand) noexcept;
  void run(Task& task) noexcept;
  void finish_here(Lock& lock, std::size_t key, Strand& strand) noexcept;
  bool leave_strand(Entry& entry) noexcept;

  // Constant.
  const std::shared_ptr<Pool> pool_;
  const std::int64_t capacity_;
  const bool blocks_;
  bool is_limited_ = false;  // set before it is shared

  // Places freed, times two. The low bit says that a submitter is blocked, and both sides write
  // the word, so one of them sees the other. Relaxed: it guards no data.
  alignas(false_sharing_range) Atomic<std::int64_t> freed_{0};

  alignas(false_sharing_range) Mutex mutex_;  // guards the rest
  std::int64_t taken_ = 0;
  std::int64_t known_freed_ = 0;
  std::int64_t cancelled_since_purge_ = 0;
  std::uint64_t turns_ = 0;
  std::unordered_map<std::size_t, Strand> strands_;
  WaitList blocked_{mutex_};

  // Only for a limited executor.
  Strand backlog_;
  std::size_t concurrency_ = 1;
  std::size_t last_key_ = 0;
  FlowStats totals_;
};

}  // namespace crewpool::detail
