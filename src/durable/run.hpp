// One claimed job in this process: the call of its handler, its timeout and its stop request.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <stop_token>

#include "durable/claim.hpp"

namespace crewpool::durable::detail {

class Run : public std::enable_shared_from_this<Run> {
 public:
  enum class Stop : std::uint8_t {
    none,
    timeout,       // a run that stops has failed
    interruption,  // a run that stops is given back
    shutdown,      // so is any run that throws
  };

  // What the Worklist knows of it, under the Worklist's lock.
  struct Status {
    std::int64_t weight = 0;
    Steady::time_point since;       // when it began to wait, or to run
    Steady::time_point renewed_at;  // when the request that last set its lease was sent
    bool attempt_stored = false;    // for a suspect: the attempt that it is about to make
    bool cancelled = false;
    bool lost = false;  // its lease ran out, or it is gone
    bool gone = false;  // its token is no longer in the row
  };

  // Stop callbacks and the ends of async handlers run on `callbacks`.
  Run(Claim claimed, ThreadPool& callbacks) : claim(std::move(claimed)), callbacks_(callbacks) {}

  // Calls the handler. If that has ended, gives its exception or null. An async one gives nothing
  // here, and calls `done` later.
  std::optional<std::exception_ptr> execute(Scheduler& timers,
                                            const std::function<Completion()>& done);
  // Thread-safe, and runs no user code. The first reason stands.
  void stop(Stop reason);
  // Once the handler has ended.
  Outcome conclude(const std::exception_ptr& error, Time now);

  Claim claim;
  Status status;

 private:
  struct Cancel {
    Future<void> awaiting;
    void operator()() { awaiting.cancel(); }
  };

  bool set_reason(Stop reason);

  ThreadPool& callbacks_;
  std::stop_source source_;
  const std::stop_token token_ = source_.get_token();  // a coroutine may keep a reference to it
  std::atomic<Stop> reason_ = Stop::none;
  Future<void> timer_;
  bool is_async_ = false;
  std::optional<std::stop_callback<Cancel>> cancel_on_stop_;
};

using RunPtr = std::shared_ptr<Run>;

}  // namespace crewpool::durable::detail
