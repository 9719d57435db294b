#pragma once

// A job is a future's state together with the body that will settle it, in one allocation. A queue
// holds only a reference to it, so cancelling can free the body without touching the queue. The
// entry that is left there is a tombstone.

#include <crewpool/future/detail/current_task.hpp>
#include <crewpool/future/detail/executor_hooks.hpp>
#include <crewpool/future/detail/state.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/task/task.hpp>

#include <cstdint>
#include <utility>

namespace crewpool::detail {

class QueuedJob;

// A queue, as its jobs see it. It stays alive until each job that has left it has told it so.
class JobQueue {
 public:
  // Frees the place, then calls job.stop_body(before), which may wait for the queue or end it.
  virtual void job_stopped(QueuedJob& job, StateWord before) noexcept = 0;

 protected:
  ~JobQueue() = default;
};

// A pool's queue.
class PoolQueue : public JobQueue {
 public:
  // A job that is reported as stopped or taken never reached the queue, so it left no tombstone.
  virtual void tombstone_lost() noexcept = 0;
  // The calling worker has taken a queued job, because it is waiting for it.
  virtual void run_out_of_turn(Task job) noexcept = 0;
  // For the pool's workers. Returns once `awaited` has moved on, or no other worker is on its way
  // to the queue's entries.
  virtual void let_free_workers_take(const FutureState& awaited) noexcept = 0;

 protected:
  ~PoolQueue() = default;
};

class CREWPOOL_API Job : public FutureState {
 public:
  // A job may carry a context or a wrapper: a task that runs in the job's stead, such as a
  // decorator's, and holds the task that contents() returned. If a wrapper adds only a context,
  // wrap() keeps only that. All three calls are for the holder of a JobRef that may_wrap().
  void wrap(Task wrapper);
  void wrap_in_context();
  // Takes the job's present wrapper, or else makes a task that runs its body.
  Task contents();

  // ---- For the owner of its work ----

  virtual void drop_body() noexcept = 0;
  // Takes over the result of the future that its body returned.
  virtual Result relay(FutureState& /*source*/) noexcept { return {}; }
  // Lets go of its input. False if that has not finished.
  virtual bool release_input() noexcept { return true; }
  // Called if the body returns an unfinished future. Returns a set to count the job in, or null.
  virtual PendingSet* on_async() noexcept { return nullptr; }
  // Called with the body's result, before the job settles.
  virtual void on_result(Result& /*result*/) noexcept {}
  using FutureState::end;

 protected:
  using FutureState::FutureState;
  ~Job() override;

  // Runs the body, destroys it, and ends the job. Takes over a reference.
  virtual void perform(CurrentTask& task) noexcept = 0;
  virtual void request_stop() noexcept {}
  void on_stop(StateWord before) noexcept override;

  bool wrapped() const noexcept;
  // The context that the job will run in. No other thread may be taking it meanwhile.
  Context wrapper_context() const noexcept;
  // The same, but null if it has a wrapper.
  const ContextValues* bare_context() const noexcept;
  // Destroys its wrapper or context, and its body.
  void drop_unrun() noexcept;
  bool dequeue(bool starts) noexcept;

 private:
  friend class JobRef;
  struct CREWPOOL_HIDDEN Wrapper;

  virtual bool can_be_queued() const noexcept { return false; }
  // Each returns an empty one if the job carries no such thing.
  Task take_wrapper() noexcept;
  Context take_context() noexcept;
  Context take_context_as_owner() noexcept;  // for whoever started it from its only queue entry
  void attach(Context context) noexcept;
  void attach(std::uintptr_t word) noexcept;
  enum Tag : std::uintptr_t { wrapper_tag, context_tag };
  std::uintptr_t take(Tag tag) noexcept;

  Atomic<std::uintptr_t> attached_{0};  // an owning pointer, with a Tag in its lowest bit
};

// A job that can hold a place in a queue.
class CREWPOOL_API QueuedJob : public Job {
 public:
  void stop_body(StateWord before) noexcept { Job::on_stop(before); }
  // For its queue, which is running it out of turn. False if it has left.
  bool leave_queue() noexcept { return dequeue(/*starts=*/false); }

  bool help() override;
  virtual void set_priority(int /*priority*/) noexcept {}

 protected:
  using Job::Job;

  void on_stop(StateWord before) noexcept override;
  bool is_advancing() noexcept override;
  bool completes_on(const ExecutorHooks& executor) const noexcept override;

 private:
  friend class JobRef;

  bool can_be_queued() const noexcept final { return true; }
  // Only where its queue is known to be a pool's.
  PoolQueue& pool() const noexcept { return static_cast<PoolQueue&>(*queue_.load(relaxed)); }

  // Published with `queued`, and safe to follow only for whoever clears that. Null while a user has
  // the job's task.
  Atomic<JobQueue*> queue_{nullptr};
};

// A job with a priority. That is optional, so that a plain job with a small body fits a cache line.
class CREWPOOL_API PriorityJob : public QueuedJob {
 public:
  int priority() const noexcept final { return priority_.load(relaxed); }
  void set_priority(int priority) noexcept final { priority_.store(priority, relaxed); }

 protected:
  using QueuedJob::QueuedJob;

 private:
  Atomic<int> priority_{0};  // relaxed: it guards no data
};

// A job that knows its executor, and asks it about its progress. A pool's own jobs need not.
class CREWPOOL_API ExecutorJob : public PriorityJob {
 public:
  ExecutorHooks* executor() const noexcept { return executor_.get(); }
  bool help() override;

 protected:
  explicit ExecutorJob(Ref<ExecutorHooks> executor, Stage stage = Stage::ready,
                       Kind kind = Kind::plain) noexcept
      : PriorityJob(stage, kind), executor_(std::move(executor)) {}

  void list_inputs(Inputs& inputs) override;
  bool is_advancing() noexcept override;
  bool is_queued_behind(const FutureState* holder) noexcept override;

  const Ref<ExecutorHooks> executor_;
};

// The body of a Task that stands for a job. Destroyed unrun, it cancels the job.
class CREWPOOL_API JobRef : BytewiseMovable {
 public:
  enum class Role : std::uint8_t {
    unshared,  // no other thread knows the job yet
    loose,     // no queue counts it
    queued,    // it is the entry for a place in a queue
    started,   // it owns the body
    inner      // it lies inside the job's own wrapper
  };
  static constexpr Prefetch prefetches = Prefetch::small_job;

  JobRef(Job& adopted, Role role) noexcept : job_(&adopted), role_(role) {}
  JobRef(JobRef&& other) noexcept : job_(std::exchange(other.job_, nullptr)), role_(other.role_) {}
  ~JobRef() {
    if (job_ != nullptr) abandon(Outcome::cancelled);
  }

  void operator()();
  // Settles the job without running it.
  void abandon(Result&& result) noexcept;
  // The same for a refusal that has been counted, and so need not be reported.
  void refuse(std::exception_ptr reason) noexcept;
  // A task with the job's context, if it carries that or a wrapper. This JobRef is then spent.
  Task unwrap() noexcept;
  // Gives up charge of the job, and of its reference, without settling it.
  void detach() noexcept { job_ = nullptr; }

  Job& job() const noexcept { return *job_; }
  int priority() const noexcept { return spent() ? 0 : job_->priority(); }
  void set_priority(int priority) noexcept {
    if (!spent() && job_->can_be_queued()) static_cast<QueuedJob*>(job_)->set_priority(priority);
  }
  bool spent() const noexcept { return job_ == nullptr; }
  bool is_inside(const Job& job) const noexcept { return role_ == Role::inner && job_ == &job; }
  bool unshared() const noexcept { return role_ == Role::unshared; }
  bool may_wrap() const noexcept {
    return unshared() || (role_ == Role::loose && !spent() && job_->can_be_queued());
  }
  // A user is about to get this task, and may never run it.
  void hand_to_user() noexcept;

  // Marks a QueuedJob as holding a place in `queue`. Any other job goes as a plain task.
  void enqueue(JobQueue& queue) noexcept;
  bool is_tombstone() const noexcept;
  enum class Next : std::uint8_t { run, keep };
  // Gives up the job's place in its queue. False if this is a tombstone.
  bool leave_queue(Next next) noexcept;
  // The same, but a tombstone keeps its reference, which the caller must take over.
  bool try_leave_queue(Next next) noexcept;

 private:
  void start_and_run();
  void run(Context context) noexcept;

  Job* job_;  // first: see Prefetch
  Role role_;
};

// A job that was accepted before it reached the pool.
struct AcceptedJobRef : JobRef, Accepted {
  static constexpr Prefetch prefetches = Prefetch::large_job;
  explicit AcceptedJobRef(Job& adopted, Role role = Role::loose) noexcept : JobRef(adopted, role) {}
};

}  // namespace crewpool::detail
