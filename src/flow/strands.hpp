#pragma once

// Runs the strands of a serial, keyed or limited executor on a pool: it puts tasks into them, and
// sends their turns through the pool's queue. Submitters append under a lock, and a worker takes a
// whole list at once.

#include <crewpool/flow/serial_executor.hpp>

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "flow/capacity.hpp"
#include "flow/strand_hooks.hpp"
#include "flow/strand_table.hpp"
#include "pool/pool.hpp"

namespace crewpool::detail {

// Thread-safe.
class Strands final : public JobQueue,
                      public FlowSource,
                      public std::enable_shared_from_this<Strands> {
 public:
  Strands(ThreadPool& pool, const SerialOptions& options, std::optional<std::size_t> concurrency);

  void post(std::size_t key, Task& task);
  bool offer(std::size_t key, LazyTask build);
  // Admits a step, past the capacity if need be. `ahead` gets the holder that it must wait for.
  bool resume(const StrandHooks& through, Task& step, Ref<FutureState>& ahead) noexcept;
  // Runs a strand here until `goal` has settled, if this is a worker and its turn is queued.
  bool run_until(std::size_t key, FutureState& goal) noexcept;
  void set_concurrency(std::size_t concurrency);

  // Called by the strand's running task. False if the strand has a holder already.
  bool hold(StrandHooks& through, FutureState& job) noexcept;
  void let_overtake(std::size_t key, Job& step) noexcept;
  void release(std::size_t key) noexcept;

  struct Holder {
    Ref<FutureState> job;
    const StrandHooks* through = nullptr;
  };
  Holder holder_of(std::size_t key) noexcept;  // the one that all its waiting tasks wait for
  // These two are as on StrandTable.
  std::vector<Ref<FutureState>> holders(std::size_t key, const StrandHooks& through);
  bool is_serial() noexcept;
  // Whether the strand `running` is one that could run the tasks of `key`.
  bool serves(std::size_t running, std::size_t key) const noexcept {
    return table_.is_limited() || running == key;
  }

  Pool& pool() const noexcept { return *pool_; }
  FlowStats stats() override;
  // Its tasks may outlive the executor, and their metrics are reported for as long.
  bool disowned() override { return false; }

 private:
  using Lock = std::unique_lock<Mutex>;
  using Entry = TaskList::Entry;
  class Turn;
  enum class Start { run, skip_one };

  // Tasks coming in.
  void await_slot(Lock& lock);
  void append(Lock& lock, std::size_t key, std::unique_ptr<Entry>& entry);
  bool open_strand(Lock& lock) noexcept;
  void open_strands(Lock& lock) noexcept;

  // Turns.
  bool queue_turn(Lock& lock, Strand& strand) noexcept;
  void take_turn(std::size_t key, std::uint64_t number, Start start) noexcept;
  void go_on_without_turn(Lock& lock, Strand& strand) noexcept;
  void finish_here(Lock& lock, Strand& strand) noexcept;
  template <class GivesWay>
  void drive(Lock& lock, Strand& strand, GivesWay gives_way) noexcept;
  void share_waiting(Lock& lock, Strand& strand, bool was_held) noexcept;
  bool has_more(Lock& lock, Strand& strand) noexcept;
  void leave(Lock& lock, Strand& strand) noexcept;
  void unlock_and_tell_waiting_workers(Lock& lock, Strand& strand) noexcept;

  // Tasks going out.
  bool dequeue(Entry& entry) noexcept;
  void run(Task& task) noexcept;
  void skip(Lock& lock, Strand& strand) noexcept;
  void job_stopped(QueuedJob& job, StateWord before) noexcept override;

  const std::shared_ptr<Pool> pool_;

  alignas(false_sharing_range) Mutex mutex_;  // guards the rest
  StrandTable table_;
  std::int64_t cancelled_since_purge_ = 0;
  FlowStats totals_;
  Capacity capacity_;
};

}  // namespace crewpool::detail
