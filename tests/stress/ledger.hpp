#pragma once

// The books of one round. Each task has a record, which audits itself when the last party to it
// lets go. The totals are then set against the pool's own statistics.

#include <crewpool/pool/stats.hpp>

#include <atomic>
#include <cstdint>
#include <memory>

namespace crewpool::stress {

// Relaxed, so that the books add no ordering that could hide a race.
class Count {
 public:
  void add(std::uint64_t amount = 1) { value_.fetch_add(amount, std::memory_order_relaxed); }
  operator std::uint64_t() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

// What is known of a task once nothing more can happen to it.
struct History {
  std::uint64_t runs;
  std::uint64_t destructions;
  std::uint64_t refusals;
  std::uint64_t withdrawals;
  bool may_vanish;
};

// Each task is counted under exactly one of these.
struct Fates {
  std::uint64_t ran = 0;
  std::uint64_t refused = 0;
  std::uint64_t withdrawn = 0;  // cancelled, or handed back and dropped
  std::uint64_t vanished = 0;   // destroyed unrun with nobody told: discarded or expired

  void audit(const History& task);
  std::uint64_t total() const { return ran + refused + withdrawn + vanished; }
  Fates& operator+=(const Fates& more);
};

struct Ledger {
  Count opened;  // records
  struct {
    Count ran;
    Count refused;
    Count withdrawn;
    Count vanished;
  } closed;
  Count submitted;    // tasks that the pool's statistics must account for
  Count scheduled;    // jobs and compositions, which pass through the pool any number of times
  Count handed_back;  // by shutdown_now
  Count refused;      // to the submitter's face
  Count threw;
  Count shutdowns;  // of any kind; both are counted just before the call
  Count stops;      // by shutdown_now

  Count hook_errors_thrown;
  Count hook_errors_reported;
  Count tasks_begun;  // as the hooks saw them
  Count tasks_ended;
  Count threads_begun;
  Count threads_ended;
  Count failed_thread_starts;

  void close(const Fates& tasks);
  Fates fates() const { return {closed.ran, closed.refused, closed.withdrawn, closed.vanished}; }

  // Both need the pool to have terminated.
  void audit() const;
  void audit(const PoolStats& stats) const;
};

struct Record {
  explicit Record(Ledger& books);
  ~Record();

  // For its captures' destructor, which follows the library's decision on its error.
  void note_destruction();
  // By a call on its own future, or on that of a task that may be waiting for it.
  bool may_be_cancelled() const {
    return cancel_calls > 0 || (parent && parent->may_be_cancelled());
  }

  Ledger& ledger;
  std::shared_ptr<const Record> parent;
  std::uint64_t context = 0;  // what its submitter had set
  bool may_vanish = false;
  bool written_by_run = false;  // plain, so that ThreadSanitizer checks what a future orders

  Count runs;
  Count destructions;   // of its captures
  Count refusals;       // which rule out a run
  Count withdrawals;    // cancelled or given back, which make a run optional
  Count cancel_calls;   // counted just before each
  Count stop_requests;  // which may have come before its error, and so silenced it
  Count errors_thrown;
  Count errors_seen;
};

// What a task throws, so that whoever gets it can sign for it.
struct TaskError {
  std::shared_ptr<Record> record;
};

// What hooks, decorators and factories throw.
struct Sabotage {};

}  // namespace crewpool::stress
