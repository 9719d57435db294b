#pragma once

// A job is a future's state together with the body that will settle it, in one allocation. A queue
// holds only a reference to it, so cancelling can free the body without touching the queue.
//
// Two flags of the state's word decide every race:
//   claimed  Whoever sets it owns the body: to run it, or to destroy it unrun.
//   queued   Whoever clears it accounts for the job's place in the pool. If that is not the thread
//            that takes the entry from the queue, it tells the pool, and the entry is a tombstone.

#include <crewpool/platform/export.hpp>
#include <crewpool/task/future_state.hpp>
#include <crewpool/task/task.hpp>

#include <exception>
#include <utility>

namespace crewpool::detail {

class PoolJob;

// A queue, as its jobs see it. It stays alive until it has heard from each job that left.
class JobHome {
 public:
  // It frees the place, and then calls job.end_body(before), which may wait for it or destroy it.
  virtual void job_cancelled(PoolJob& job, std::uint32_t before) noexcept = 0;

 protected:
  ~JobHome() = default;
};

// A pool, as its workers see it.
class WorkerHome : public JobHome {
 public:
  // A job that it hears of as cancelled or taken never reached the queue, and left no entry.
  virtual void tombstone_lost() noexcept = 0;
  // The calling worker has taken a queued job, because it is waiting for it.
  virtual void run_out_of_turn(Task job) noexcept = 0;

 protected:
  ~WorkerHome() = default;
};

class CREWPOOL_API Job : public FutureState {
 public:
  // Has `envelope` run in the job's stead. It carries a context or a decorator, and holds the
  // task that contents() returned. Both are for the holder of a JobRef that may_wrap().
  void wrap(Task envelope);
  // The envelope that it has had so far, or else its opening.
  Task contents();

 protected:
  Job() = default;
  ~Job() override;

  // Runs the body, destroys it, and calls finish_run(). Takes over a reference.
  virtual void perform() noexcept = 0;
  virtual void drop_body() noexcept = 0;
  virtual void request_stop() noexcept {}

  // That of its envelope, which nobody may be taking meanwhile.
  Context envelope_context() const noexcept;
  // Lets it be claimed again, for another run. False if it has been cancelled meanwhile.
  bool give_back_claim() noexcept;
  void drop_claimed_body() noexcept;
  void finish_run(Outcome outcome) noexcept;
  // Settles it without running it, unless it is claimed. Gives up a reference.
  template <class Store>
  void finish_unrun(Store store_outcome) noexcept {
    if (!drop_unless_claimed()) return unref();
    finish(store_outcome());
  }

  void on_cancel(std::uint32_t before) noexcept override;
  bool unqueue(std::uint32_t also_set) noexcept;

 private:
  friend class JobRef;
  struct CREWPOOL_HIDDEN Envelope;

  virtual bool is_pool_job() const noexcept { return false; }
  bool wrapped() const noexcept;
  Task take_envelope() noexcept;
  bool drop_unless_claimed() noexcept;

  Atomic<Envelope*> envelope_{nullptr};
};

// A job that can hold a place in a pool's queue.
class CREWPOOL_API PoolJob : public Job {
 public:
  void end_body(std::uint32_t before) noexcept { Job::on_cancel(before); }

 protected:
  void on_cancel(std::uint32_t before) noexcept override;
  bool help() override;

 private:
  friend class JobRef;
  bool is_pool_job() const noexcept final { return true; }

  // Only where its home is known to be a pool.
  WorkerHome& pool() const noexcept { return static_cast<WorkerHome&>(*home_.load(relaxed)); }

  Atomic<JobHome*> home_{nullptr};
};

// The body of a Task that stands for a job. Destroyed unrun, it cancels the job.
class CREWPOOL_API JobRef : BytewiseMovable {
 public:
  enum class Stage {
    unshared,  // no other thread knows the job yet
    loose,     // in no pool's accounts
    enlisted,  // its job was marked as queued
    claimed,   // it owns the body
    opening    // it lies inside the job's own envelope
  };

  static constexpr Prefetch prefetches = Prefetch::small_job;

  JobRef(Job& adopted, Stage stage) noexcept : job_(&adopted), stage_(stage) {}
  JobRef(JobRef&& other) noexcept
      : job_(std::exchange(other.job_, nullptr)), stage_(other.stage_) {}
  ~JobRef() {
    if (job_ != nullptr) abandon(nullptr);
  }

  void operator()();

  // Settles the job with `reason`, or as cancelled, without running it.
  void abandon(std::exception_ptr reason) noexcept;
  // The job's envelope, or an empty task if it has none. This reference is then spent.
  Task unwrap() noexcept;

  // Gives up charge of the job, and of its reference, without settling it.
  void detach() noexcept { job_ = nullptr; }

  Job& job() const noexcept { return *job_; }
  bool spent() const noexcept { return job_ == nullptr; }
  bool unshared() const noexcept { return stage_ == Stage::unshared; }
  bool may_wrap() const noexcept {
    return unshared() || (stage_ == Stage::loose && !spent() && job_->is_pool_job());
  }
  void share() noexcept {
    if (unshared()) stage_ = Stage::loose;
  }

  // Only a PoolJob enters the accounts. Any other goes as a plain task.
  void enlist(JobHome& home) noexcept;
  bool is_tombstone() const noexcept;
  // Takes the job off its pool's accounts. False if this is a tombstone.
  enum class Next { run, keep };
  bool leave_queue(Next next) noexcept;
  // The same, but a tombstone keeps its reference, which the caller must take over.
  bool try_leave_queue(Next next) noexcept;

 private:
  Job* job_;  // first: see Prefetch
  Stage stage_;
};

// A job that was accepted before it reached the pool.
struct AcceptedJobRef : JobRef, Accepted {
  static constexpr Prefetch prefetches = Prefetch::large_job;

  explicit AcceptedJobRef(PoolJob& adopted) noexcept : JobRef(adopted, Stage::loose) {}
};

}  // namespace crewpool::detail
