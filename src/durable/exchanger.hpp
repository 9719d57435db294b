// The side of a replica that talks to the database.
//
// Each exchange of its main thread stores every outcome that has gathered, renews leases and claims
// more, in one transaction. That thread runs no user code but a pool's decorator, so leases are
// renewed however stuck the pool is.
//
// One connection keeps one core of a server busy at most. So while there is a backlog of quick
// jobs, a second thread removes finished jobs and claims too, and each has half of the budget.
#pragma once

#include <crewpool/durable/jobs.hpp>

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "durable/dispatcher.hpp"
#include "durable/outage.hpp"

namespace crewpool::durable::detail {

// Thread-safe.
class Exchanger {
 public:
  Exchanger(const Services& services, const JobsOptions& options);

  void start();
  void hint(std::string_view hint);
  // To be called ten times in a lease, by a thread that no database can hold up.
  void check_leases();

  void shutdown(bool stop_handlers);
  bool await_termination(Steady::time_point deadline);
  // After shutdown(). Gives up on outcomes if the database fails for a whole lease.
  void join();

  // Waits for a claim that finds nothing while nothing is held.
  bool wait_idle(Steady::time_point deadline);
  void add_counts(JobsStats& stats) const;
  Dispatcher& dispatcher() const { return *dispatcher_; }

 private:
  using Room = Worklist::Room;

  void work();
  void review(Steady::time_point now);
  void store_and_claim(Lock& lock, const Room& room, Steady::time_point now);
  void help();
  bool is_done() const;
  bool overlaps() const;
  bool wants_claim(Steady::time_point now) const;
  bool exchange(Lock& lock, Worklist::Batch batch, Steady::time_point sent);
  ClaimRequest claim_request(const Room& room, Steady::time_point now);
  void accept(Lock& lock, const ClaimRequest& request, ExchangeResult& result,
              Steady::time_point sent);

  const Services services_;
  const Micros lease_;
  const Micros poll_interval_;
  const std::shared_ptr<Dispatcher> dispatcher_;
  ReplicaState& state_;  // its lock guards the rest

  Steady::time_point claim_at_;
  Steady::time_point rewind_at_;
  std::uint64_t last_token_;
  bool renew_now_ = false;
  Outage outage_;
  std::optional<Steady::time_point> retry_at_;  // set during an outage

  std::condition_variable progressed_;  // for callers that wait for one of this group
  std::uint64_t idle_asked_ = 0;
  std::uint64_t idle_confirmed_ = 0;
  bool terminated_ = false;

  std::optional<Steady::time_point> joined_at_;
  std::jthread helper_;
  std::jthread thread_;
};

}  // namespace crewpool::durable::detail
