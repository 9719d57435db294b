#include "durable/claim.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "durable/stored_cron.hpp"
#include "durable/text.hpp"

namespace crewpool::durable::detail {

Micros back_off(const HandlerOptions& options, int failures, double jitter) {
  const auto first = static_cast<double>(micros(options.first_delay).count());
  const auto most = static_cast<double>(micros(options.max_delay).count());
  const double full = std::min(std::ldexp(first, std::min(failures - 1, 64)), most);
  return Micros(std::llround(full * (1 - jitter / 2)));
}

Claim::Claim(Claimed row, std::int64_t token, const Registration& registration)
    : row_(std::move(row)),
      job_{row_.id, std::move(row_.name),   std::move(row_.payload), row_.attempts + 1,
           {},      std::move(row_.context)},
      token_(token),
      registration_(registration) {
  if (!row_.cron) return;
  const bool is_ours = registration.cron && to_stored(*registration.cron) == *row_.cron;
  if (!is_ours) cron_ = from_stored(*row_.cron);
  if (!cron_) cron_ = registration.cron;
}

std::optional<Outcome> Claim::triage(Time now) {
  if (row_.cancelled) return Outcome{};
  if (row_.cron && !cron_) {
    return with_error(released(std::nullopt, row_.attempts),
                      "its schedule cannot be read: " + *row_.cron, job_.attempt);
  }
  // Each crash after the first was in a run that was counted, and alone if it was the last.
  if (row_.crashes > 1 && row_.attempts >= registration_.options.attempts) {
    return with_error(released(std::nullopt, row_.attempts),
                      "its process died or lost its lease while it ran", row_.attempts);
  }
  if (cron_) {
    if (std::optional<Outcome> skipped = triage_instant(now)) return skipped;
  }
  job_.scheduled_for = *row_.scheduled_for;
  return std::nullopt;
}

std::optional<Outcome> Claim::triage_instant(Time now) {
  // After a change, an overdue instant stands only if the new schedule has it too. The row became
  // due when it was changed, so the new schedule counts from there.
  const std::optional<Time> planned = row_.scheduled_for;
  if (!planned ||
      (row_.replan && (*planned > row_.due || instant_after(*planned - Micros(1)) != planned))) {
    return moved_to(instant_after(row_.due));
  }
  row_.replan = false;
  // A retry or a run after a crash is still that of its own instant.
  const bool repeats = row_.attempts > 0 || row_.crashes > 0;
  if (registration_.missed_runs == MissedRuns::catch_up) return std::nullopt;
  if (repeats && registration_.missed_runs == MissedRuns::run_once) return std::nullopt;

  // As in the scheduler, a late run stands for the latest instant that has passed. That instant is
  // stored before it runs, so that a run after a crash is given the same one.
  const Time latest = latest_instant(*planned, now);
  if (latest == *planned) return std::nullopt;
  const bool skips = registration_.missed_runs == MissedRuns::skip && latest < now;
  Outcome outcome = moved_to(skips ? instant_after(now) : latest);
  // Or a job that kills its process would get new attempts at each instant, and never be dead.
  if (row_.crashes > 0) outcome.release->attempts = row_.attempts;
  return outcome;
}

Claim::Start Claim::start() const {
  if (row_.crashes == 0) return Start::freely;
  const bool last = job_.attempt >= registration_.options.attempts;
  return row_.crashes > 1 || last ? Start::alone : Start::counted;
}

Renewal Claim::renewal() const {
  return {fence(), row_.attempts + int{attempt_counted_}, row_.crashes + int{attempt_counted_}};
}

Outcome Claim::given_back() const { return released(row_.due, row_.attempts); }

Outcome Claim::succeeded(Time now) const {
  Outcome outcome = cron_ ? after_run(following_instant(now)) : Outcome{};
  outcome.succeeded = true;
  return outcome;
}

Outcome Claim::failed(const std::string& error, Time now, double jitter) const {
  std::optional<Time> retry;
  if (job_.attempt < registration_.options.attempts) {
    retry = now + back_off(registration_.options, job_.attempt, jitter);
  }
  if (const std::optional<Time> next = cron_ ? following_instant(now) : std::nullopt) {
    const bool overtaken = registration_.missed_runs != MissedRuns::catch_up && retry >= next;
    if (!retry || overtaken) return with_error(after_run(next), error, job_.attempt);
  }
  return with_error(released(retry, job_.attempt), error, job_.attempt);
}

std::optional<Time> Claim::instant_after(Time time) const {
  return cron_->next(std::chrono::floor<std::chrono::seconds>(time));
}

// Bisects, since years of instants may lie between the two times.
Time Claim::latest_instant(Time first, Time now) const {
  Time latest = first;
  for (Time none_after = now; latest < none_after;) {
    const Time middle = latest + (none_after - latest) / 2;
    if (const std::optional<Time> next = instant_after(middle); next && *next <= now) {
      latest = *next;
    } else {
      none_after = middle;
    }
  }
  return latest;
}

// Never the same instant again, even if the database's clock has gone back.
std::optional<Time> Claim::following_instant(Time now) const {
  const Time instant = *row_.scheduled_for;
  const bool all = registration_.missed_runs == MissedRuns::catch_up;
  return instant_after(all ? instant : std::max(instant, now));
}

Outcome Claim::moved_to(std::optional<Time> instant) const {
  Outcome outcome = released(instant, 0);
  outcome.release->scheduled_for = instant;
  outcome.release->replan = false;
  // A schedule that has run out stays as a dead row, which a changed expression revives.
  if (!instant) outcome.release->error = "its schedule has no further instant";
  return outcome;
}

// The next instant is not suspected of this one's crashes.
Outcome Claim::after_run(std::optional<Time> instant) const {
  Outcome outcome = moved_to(instant);
  outcome.release->crashes = 0;
  return outcome;
}

Outcome Claim::released(std::optional<Time> due, int attempts) const {
  return {Release{.fence = fence(),
                  .due = due,
                  .scheduled_for = row_.scheduled_for,
                  .attempts = attempts,
                  .crashes = row_.crashes,
                  .cron = row_.cron,
                  .replan = row_.replan}};
}

Outcome Claim::with_error(Outcome outcome, const std::string& error, int attempt) const {
  outcome.release->error = error.substr(0, error_limit);
  outcome.failure =
      joined("crewpool: job ", job_.id, " (", escaped(job_.name), ") failed on attempt ", attempt,
             " of ", registration_.options.attempts,
             outcome.release->due ? ": " : ", and is dead: ", escaped(*outcome.release->error));
  return outcome;
}

}  // namespace crewpool::durable::detail
