#pragma once

// Runs every handler exactly once, and not inside the call that posts it.
//
// Asio cannot be told no. A strand marks itself busy before it posts, and posts again from a
// destructor, so throwing would wedge it or terminate, and dropping would lose its handlers. To
// block would stall an I/O thread, and to run in place would deadlock a poster that holds a lock.
// So a full pool takes handlers past its capacity, and a spare thread takes what the pool does not.

#include <crewpool/adapt/pool_handle.hpp>
#include <crewpool/adapt/work_count.hpp>
#include <crewpool/pool/thread_pool.hpp>

#include <chrono>
#include <memory>
#include <utility>

namespace crewpool::detail {

class HandlerRunner {
 public:
  explicit HandlerRunner(ThreadPool& pool)
      : pool_(pool),
        spare_thread_({.name = pool.name() + "-spare",
                       .core_threads = 0,
                       .max_threads = 1,
                       .queue_capacity = unbounded,
                       .keep_alive = std::chrono::seconds(1)}) {}

  void post(Task body) {
    auto handler = std::make_unique<Handler>(*this, std::move(body));
    pool_.post_accepted(OnPool(std::move(handler)));
  }

  // For Asio's dispatch. The caller may be a task that is not counted as work itself.
  void run_at_once(Task body) noexcept {
    const Ref<WorkCount> unit = another_ref(work_);
    pool_.run_here(std::move(body));
  }

  bool is_own_thread() const noexcept { return pool_.is_worker() || spare_.is_worker(); }
  WorkCount& work() noexcept { return work_; }

 private:
  struct Handler : Recycled {
    Handler(HandlerRunner& owner, Task task) : runner(owner), body(std::move(task)) {}

    HandlerRunner& runner;
    Ref<WorkCount> unit = another_ref(runner.work_);  // before the body, to outlast its captures
    Task body;
  };

  // Runs its handler even if it is destroyed unrun, which means that no thread could be started.
  class OnSpare {
   public:
    explicit OnSpare(std::unique_ptr<Handler> handler) noexcept : handler_(std::move(handler)) {}
    OnSpare(OnSpare&&) noexcept = default;
    ~OnSpare() { (*this)(); }

    void operator()() noexcept {
      if (const auto handler = std::move(handler_)) {
        handler->runner.pool_.run_here(std::move(handler->body));
      }
    }

   private:
    std::unique_ptr<Handler> handler_;
  };

  // Destroyed unrun, it passes its handler to the spare thread. Otherwise the handler counts as
  // work until this is destroyed, which the pool does after it has reported an exception.
  class OnPool : Accepted {
   public:
    explicit OnPool(std::unique_ptr<Handler> handler) noexcept : handler_(std::move(handler)) {}
    OnPool(OnPool&&) noexcept = default;
    ~OnPool() {
      if (!handler_ || !handler_->body) return;
      const PoolHandle& spare = handler_->runner.spare_;
      spare.post_accepted(OnSpare(std::move(handler_)));
    }

    void operator()() {
      if (Task body = std::move(handler_->body)) body();
    }

   private:
    std::unique_ptr<Handler> handler_;
  };

  WorkCount work_;
  PoolHandle pool_;
  ThreadPool spare_thread_;  // has no thread while it has no work
  PoolHandle spare_{spare_thread_};
};

}  // namespace crewpool::detail
