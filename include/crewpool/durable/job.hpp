// What goes into a job store, and what a handler gets.
#pragma once

#include <crewpool/crewpool.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>

/// Jobs that survive restarts and run once across replicas; docs/durable.md has the model.
namespace crewpool::durable {

/// The most bytes in a job's name, which is UTF-8 with no control character.
inline constexpr std::size_t name_limit = 200;
/// The most bytes in a unique key.
inline constexpr std::size_t key_limit = 1024;
/// The most bytes in a payload.
inline constexpr std::size_t payload_limit = std::size_t{1} << 20;
/// The most bytes in a job's context.
inline constexpr std::size_t context_limit = 16'384;
/// The bytes of an exception's message that are stored.
inline constexpr std::size_t error_limit = 8192;
/// Priorities run from minus this to this.
inline constexpr int priority_limit = 100;

/// A job to enqueue. A plain value.
struct NewJob {
  /// Picks the handler.
  std::string name;
  /// Any bytes.
  std::string payload{};
  /// When it may start: after a delay, or at a time. Both go by the database's clock.
  std::variant<Duration, Deadline> due = Duration::zero();
  /// Among jobs that are due, higher starts sooner.
  int priority = 0;
  /// Any bytes. While a job with this name and key waits or runs, no other is inserted.
  std::optional<std::string> unique_key{};
  /// Any bytes, such as a trace's headers. If it is empty, JobsOptions::propagator fills it.
  std::string context{};
};

/// What became of a NewJob. A plain value.
struct Enqueued {
  std::int64_t id;  ///< That of the new job, or of the job that holds its unique key.
  bool inserted;    ///< False if its unique key was taken.
};

/// One run of a job, which lives until its handler ends. A plain value.
struct Job {
  std::int64_t id;         ///< The same in every run. All instants of a cron job share one.
  std::string name;        ///< That of its NewJob.
  std::string payload;     ///< That of its NewJob.
  int attempt;             ///< Counts from 1.
  WallTime scheduled_for;  ///< When it was first due, or the instant of a cron job.
  std::string context{};   ///< That of its NewJob.
};

/// The database could not be opened, or failed a request. The message never holds a password.
struct CREWPOOL_ADDON_API StoreError : std::runtime_error {
  using runtime_error::runtime_error;
};

}  // namespace crewpool::durable
