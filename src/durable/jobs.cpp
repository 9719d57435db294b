#include <crewpool/durable/jobs.hpp>

#include <array>
#include <mutex>
#include <thread>

#include "durable/checks.hpp"
#include "durable/committer.hpp"
#include "durable/exchanger.hpp"
#include "durable/stored_cron.hpp"
#include "durable/text.hpp"

namespace crewpool::durable {
namespace {

using namespace std::chrono_literals;
using detail::Exchanger;
using detail::require;
using detail::Steady;

JobsOptions checked(JobsOptions options) {
  require(options.lease >= 100ms && options.lease <= 24h, "lease must be from 100 ms to a day");
  require(options.poll_interval > Duration::zero(), "poll_interval must be positive");
  require(options.concurrency != 0, "concurrency must be at least 1");
  require(options.enqueue_capacity > 0, "enqueue_capacity must be at least 1");
  return options;
}

void check_options(const HandlerOptions& options) {
  require(options.attempts > 0, "attempts must be at least 1");
  require(options.first_delay >= Duration::zero(), "first_delay cannot be negative");
  require(options.max_delay >= Duration::zero(), "max_delay cannot be negative");
  require(options.timeout > Duration::zero(), "a handler's timeout must be positive");
  require(options.concurrency > 0, "a name's concurrency must be at least 1");
}

// For the user code that a replica sets off, which may block: stop callbacks, `on_error`, and
// coroutines that await an enqueue. Enqueues fail there, so it hears of errors that nobody reads.
PoolOptions callback_pool(const JobsOptions& options) {
  return {.name = "jobs",
          .core_threads = 1,
          .max_threads = 64,
          .queue_capacity = unbounded,
          .keep_alive = 10s,
          .prestart = true,
          .growth = Growth::threads_first,
          .on_error = options.on_error};
}

}  // namespace

// Owns the parts, and orders their start and end.
class Jobs::Replica {
 public:
  Replica(std::shared_ptr<detail::Backend> backend, ThreadPool& pool, JobsOptions options)
      : backend_(std::move(backend)),
        pool_(pool),
        options_(checked(std::move(options))),
        clock_(backend_->options().clock),
        callbacks_(callback_pool(options_)),
        reporter_(options_.on_error, callbacks_),
        committer_(std::in_place, *backend_, callbacks_, reporter_, options_) {}

  // Handlers may enqueue until they end, and every part may call back until it has.
  ~Replica() {
    if (const std::shared_ptr<Exchanger> running = shutdown(false)) running->join();
    subscription_.reset();
    lease_timer_.reset();
    handler_timers_.reset();
    committer_.reset();
    callbacks_.close();
  }

  void add(std::string name, detail::Registration registration) {
    const std::lock_guard lock(setup_mutex_);
    refuse_if_started("add a handler");
    require(!registrations_.contains(name), "there is a handler for " + name + " already");
    if (options_.propagator.extract) {
      auto& call = registration.handler.call;
      call = [extract = options_.propagator.extract, inner = std::move(call)](
                 const Job& job, const std::stop_token& stop) {
        const std::shared_ptr<void> scope = extract(job.context);
        return inner(job, stop);
      };
    }
    registrations_.emplace(std::move(name), std::move(registration));
  }

  void start() {
    const std::lock_guard setup(setup_mutex_);
    refuse_if_started("start");
    store_schedules(*backend_, registrations_);
    handler_timers_.emplace(callbacks_,
                            SchedulerOptions{.clock = backend_->options().clock, .name = "jobs"});
    lease_timer_.emplace(callbacks_, SchedulerOptions{.name = "jobs"});
    auto made =
        std::make_shared<Exchanger>(detail::Services{*backend_, pool_, callbacks_, *handler_timers_,
                                                     reporter_, clock_, registrations_},
                                    options_);
    subscription_ = backend_->listen([made](std::string_view hint) { made->hint(hint); });
    const auto period = options_.lease.nanoseconds() / 10;
    lease_timer_->schedule_at_fixed_rate(period, period, [made] { made->check_leases(); });

    const std::lock_guard lock(mutex_);
    if (shut_down_) return;  // while the schedules were being stored
    made->start();
    exchanger_ = std::move(made);
  }

  std::shared_ptr<Exchanger> shutdown(bool stop_handlers) {
    const std::lock_guard lock(mutex_);
    shut_down_ = true;
    shutdown_began_.notify_all();
    if (exchanger_) exchanger_->shutdown(stop_handlers);
    return exchanger_;
  }

  bool await_termination(Steady::time_point deadline) {
    refuse_in_handler("await_termination");
    std::unique_lock lock(mutex_);
    if (!shutdown_began_.wait_until(lock, deadline, [&] { return shut_down_; })) return false;
    lock.unlock();
    const std::shared_ptr<Exchanger> running = exchanger();
    return (!running || running->await_termination(deadline)) && committer_->wait_settled(deadline);
  }

  // A handler may enqueue, so it looks again until a round inserts nothing.
  bool wait_idle(Steady::time_point deadline) {
    refuse_in_handler("wait_idle");
    const std::shared_ptr<Exchanger> running = exchanger();
    while (committer_->wait_idle(deadline)) {
      if (!running) return true;
      const std::uint64_t inserted = committer_->counts().inserted;
      if (!running->wait_idle(deadline)) break;
      const detail::Committer::Counts after = committer_->counts();
      if (after.uncommitted == 0 && after.inserted == inserted) return true;
    }
    return false;
  }

  JobsStats stats() const {
    JobsStats stats{};
    const detail::Committer::Counts counts = committer_->counts();
    stats.uncommitted = counts.uncommitted;
    stats.enqueued = counts.inserted;
    stats.store_errors = reporter_.store_errors();
    if (const std::shared_ptr<Exchanger> running = exchanger()) running->add_counts(stats);
    return stats;
  }

  bool is_calling_thread_in_handler() const {
    const std::shared_ptr<Exchanger> running = exchanger();
    return running && running->dispatcher().is_calling_thread_in_handler();
  }

  // Fills in its context, and throws std::invalid_argument if it is beyond a limit.
  void prepare(NewJob& job) const {
    if (options_.propagator.inject && job.context.empty())
      job.context = options_.propagator.inject();
    detail::check_job(job);
  }

  detail::Committer& committer() { return *committer_; }

 private:
  std::shared_ptr<Exchanger> exchanger() const {
    const std::lock_guard lock(mutex_);
    return exchanger_;
  }

  void refuse_if_started(const std::string& action) const {
    const std::lock_guard lock(mutex_);
    if (!exchanger_ && !shut_down_) return;
    throw std::logic_error("crewpool: a Jobs cannot " + action + " after " +
                           (shut_down_ ? "shutdown()" : "start()"));
  }

  void refuse_in_handler(const std::string& call) const {
    if (!is_calling_thread_in_handler()) return;
    throw std::logic_error("crewpool: " + call + "() in a handler would wait for itself");
  }

  const std::shared_ptr<detail::Backend> backend_;
  ThreadPool& pool_;
  const JobsOptions options_;
  detail::DatabaseClock clock_;
  ThreadPool callbacks_;
  detail::Reporter reporter_;
  std::optional<detail::Committer> committer_;

  std::mutex setup_mutex_;  // guards this group, which is constant once it has started
  detail::Registrations registrations_;
  std::optional<Scheduler> handler_timers_;  // in virtual time, if the store is
  std::optional<Scheduler> lease_timer_;
  std::shared_ptr<void> subscription_;

  mutable std::mutex mutex_;  // guards this group
  std::condition_variable shutdown_began_;
  bool shut_down_ = false;
  std::shared_ptr<Exchanger> exchanger_;
};

Jobs::Jobs(const Store& store, ThreadPool& pool, JobsOptions options) : store_(store) {
  store_.backend_->refuse_if_inherited();
  replica_ = std::make_unique<Replica>(store_.backend_, pool, std::move(options));
}

Jobs::~Jobs() {
  if (store_.backend_->inherited()) {
    std::ignore = replica_.release();  // its threads are not in this process
    return;
  }
  const std::shared_ptr<Exchanger> running = replica_->shutdown(false);
  if (replica_->is_calling_thread_in_handler() ||
      (abandoned_.load(std::memory_order_relaxed) && !replica_->await_termination(Steady::now()))) {
    if (running) running->dispatcher().release_pool();
    std::thread([last = std::move(replica_)] mutable { last.reset(); }).detach();
  } else if (running) {
    running->join();  // here, since its handlers may still call this object
  }
}

Jobs::Replica& Jobs::replica() const {
  store_.backend_->refuse_if_inherited();
  return *replica_;
}

void Jobs::add(std::string name, const std::optional<Cron>& cron, detail::AnyHandler handler,
               const ScheduleOptions& options) {
  detail::check_name(name);
  require(handler.call != nullptr, "the handler for " + name + " is empty");
  check_options(options.handler);
  detail::check_priority(options.priority);
  replica().add(std::move(name),
                {std::move(handler), options.handler, options.missed_runs, options.priority, cron});
}

void Jobs::start() { replica().start(); }

Future<Enqueued> Jobs::enqueue(NewJob job) {
  replica().prepare(job);
  return std::move(replica().committer().add(std::array{&job}).front());
}

std::optional<Future<Enqueued>> Jobs::try_enqueue(NewJob&& job) {
  replica().prepare(job);
  return replica().committer().try_add(std::move(job));
}

std::vector<Future<Enqueued>> Jobs::enqueue_all(std::vector<NewJob> jobs) {
  Replica& own = replica();
  std::vector<Future<Enqueued>> futures(jobs.size());
  std::vector<NewJob*> valid;
  valid.reserve(jobs.size());
  for (std::size_t at = 0; at < jobs.size(); ++at) {
    try {
      own.prepare(jobs[at]);
      valid.push_back(&jobs[at]);
    } catch (const std::invalid_argument&) {
      Promise<Enqueued> refusal;
      futures[at] = refusal.get_future();
      refusal.set_exception(std::current_exception());
    }
  }
  std::vector<Future<Enqueued>> added = own.committer().add(valid);
  for (std::size_t at = 0; at < valid.size(); ++at) {
    futures[static_cast<std::size_t>(valid[at] - jobs.data())] = std::move(added[at]);
  }
  return futures;
}

bool Jobs::wait_idle(Duration timeout) {
  return replica().wait_idle(detail::deadline_after(timeout));
}

void Jobs::shutdown() { replica().shutdown(false); }

void Jobs::shutdown_now() { replica().shutdown(true); }

bool Jobs::await_termination(Duration timeout) {
  return replica().await_termination(detail::deadline_after(timeout));
}

void Jobs::crewpool_abandon() noexcept { abandoned_.store(true, std::memory_order_relaxed); }

JobsStats Jobs::stats() const { return replica().stats(); }

}  // namespace crewpool::durable
