#include "durable/dispatcher.hpp"

#include <utility>

namespace crewpool::durable::detail {
namespace {

thread_local const Dispatcher* in_handler_of = nullptr;

// Marks the thread while it runs user code that the end of a replica waits for.
class HandlerScope {
 public:
  explicit HandlerScope(const Dispatcher* dispatcher)
      : outer_(std::exchange(in_handler_of, dispatcher)) {}
  HandlerScope(const HandlerScope&) = delete;
  ~HandlerScope() { in_handler_of = outer_; }

 private:
  const Dispatcher* outer_;
};

}  // namespace

// A task for the pool, which counts in `runners_` until it starts or is destroyed.
class Dispatcher::Runner {
 public:
  explicit Runner(std::shared_ptr<Dispatcher> owner) : owner_(std::move(owner)) {}
  Runner(Runner&&) noexcept = default;
  ~Runner() {
    if (!owner_) return;
    const std::lock_guard lock(owner_->state_.mutex);
    --owner_->runners_;
  }

  void operator()() {
    if (const std::shared_ptr<Dispatcher> owner = std::exchange(owner_, nullptr)) owner->run_jobs();
  }

 private:
  std::shared_ptr<Dispatcher> owner_;
};

bool Dispatcher::dispatch(Lock& lock) {
  while (runners_ < state_.worklist.startable()) {
    ++runners_;
    ++posting_;
    lock.unlock();
    bool taken = false;
    try {
      taken = services_.pool.try_execute(Runner(shared_from_this()), {.name = "durable job"});
    } catch (...) {
      services_.reporter.pool_failed(caught());
    }
    lock.lock();
    if (--posting_ == 0) posted_.notify_all();
    if (!taken) return false;
  }
  return true;
}

void Dispatcher::release_pool() {
  Lock lock(state_.mutex);
  posted_.wait(lock, [&] { return posting_ == 0; });
}

bool Dispatcher::is_calling_thread_in_handler() const { return in_handler_of == this; }

// One job for each task, so that the pool's other work gets its turn. On a full pool it goes on.
void Dispatcher::run_jobs() {
  Lock lock(state_.mutex);
  --runners_;
  do {
    const RunPtr run = state_.worklist.start(Steady::now());
    if (!run) return state_.changed.notify_all();  // it may have given some back
    lock.unlock();
    const auto completion = [&] -> Completion {
      return [self = shared_from_this(), run](const std::exception_ptr& error) {
        const HandlerScope scope(self.get());
        Lock later(self->state_.mutex, std::defer_lock);
        self->finish(run, error, later);
        self->dispatch(later);
        self->state_.changed.notify_all();
      };
    };
    const HandlerScope scope(this);
    if (std::optional<std::exception_ptr> error = run->execute(services_.timers, completion)) {
      finish(run, *std::move(error), lock);
    } else {
      lock.lock();
    }
    if (!state_.is_gathering(Steady::now())) state_.changed.notify_all();
  } while (!dispatch(lock));
}

// Takes the lock, and leaves it held.
void Dispatcher::finish(const RunPtr& run, std::exception_ptr error, Lock& lock) {
  Outcome outcome = run->conclude(error, services_.clock.now());
  error = nullptr;  // its destructor is user code
  if (outcome.failure)
    services_.reporter.report(std::make_exception_ptr(JobFailed(*outcome.failure)));
  lock.lock();
  state_.count(outcome);
  state_.prefetch.measured(run->claim.registration(), Steady::now() - run->status.since);
  state_.worklist.finish(run, std::move(outcome));
}

}  // namespace crewpool::durable::detail
