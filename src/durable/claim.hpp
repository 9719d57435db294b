// The rules for one claimed job: whether and how it runs, and what is stored afterwards. They use
// no database, lock or clock.
//
// A claim costs no attempt, because most jobs of a batch have not started when its replica dies.
// An expired claim only makes its job a suspect. A suspect's attempt is stored before it starts, so
// that its next crash counts. It runs alone from then on, and also on its last attempt, so no job
// is ever found dead of a crash that another job may have caused.
#pragma once

#include <crewpool/cron.hpp>

#include <cstdint>
#include <optional>
#include <string>

#include "durable/backend.hpp"
#include "durable/registration.hpp"
#include "durable/writes.hpp"

namespace crewpool::durable::detail {

// What to store when a claim ends.
struct Outcome {
  std::optional<Release> release{};      // unset: delete the job
  std::optional<std::string> failure{};  // for on_error
  bool succeeded = false;
};

// The wait after `failures` failed runs. `jitter` is from 0 to 1.
Micros back_off(const HandlerOptions& options, int failures, double jitter);

class Claim {
 public:
  enum class Start {
    freely,
    counted,  // once the renewal after count_attempt() is stored
    alone,    // the same, and with no other handler in progress
  };

  Claim(Claimed row, std::int64_t token, const Registration& registration);

  // The outcome of a job that is not to run. Otherwise it settles job().
  std::optional<Outcome> triage(Time now);

  const Job& job() const { return job_; }
  const Registration& registration() const { return registration_; }
  Fence fence() const { return {job_.id, token_}; }
  int priority() const { return row_.priority; }
  Start start() const;

  // Makes renewal() count the coming run as a crash.
  void count_attempt() { attempt_counted_ = true; }
  Renewal renewal() const;

  Outcome given_back() const;
  Outcome postponed(Time until) const { return released(until, row_.attempts); }
  Outcome succeeded(Time now) const;
  Outcome failed(const std::string& error, Time now, double jitter) const;

 private:
  std::optional<Outcome> triage_instant(Time now);
  std::optional<Time> instant_after(Time time) const;
  Time latest_instant(Time first, Time now) const;
  std::optional<Time> following_instant(Time now) const;
  Outcome moved_to(std::optional<Time> instant) const;
  Outcome after_run(std::optional<Time> instant) const;
  Outcome released(std::optional<Time> due, int attempts) const;
  Outcome with_error(Outcome outcome, const std::string& error, int attempt) const;

  Claimed row_;  // its name, payload and context have moved to job_
  Job job_;
  std::int64_t token_;
  const Registration& registration_;
  std::optional<Cron> cron_;
  bool attempt_counted_ = false;
};

}  // namespace crewpool::durable::detail
