// A database of jobs, and what an operator does with one.
#pragma once

#include <crewpool/durable/job.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace crewpool::durable {

namespace detail {
class Backend;
}

/// The version of the tables that this release writes.
inline constexpr int schema_version = 1;

/// How to open a Store. A plain value.
struct StoreOptions {
  /// Creates or upgrades the tables, and creates an SQLite file. Otherwise they must be current.
  bool migrate = true;
  /// How long to wait for a connection, a lock or an answer.
  Duration timeout = std::chrono::seconds(30);
  /// Virtual time for tests, on SQLite only. It must outlive the store.
  ManualClock* clock = nullptr;
  /// On PostgreSQL, a replica keeps a connection that LISTENs for new jobs, so that they need not
  /// wait for its next poll. Clear it behind a pooler in transaction mode.
  bool listen = true;
};

/// Where a stored job stands. A job that succeeds is deleted.
enum class JobState {
  scheduled,  ///< Waits for its time, or for its next attempt.
  due,        ///< Waits for a replica.
  running,    ///< A replica holds its lease.
  dead        ///< Has used up its attempts.
};

/// The enumerator's name.
CREWPOOL_ADDON_API std::string_view to_string(JobState state) noexcept;

/// Picks the jobs that match every field that is set. A plain value.
struct JobFilter {
  std::optional<std::int64_t> id{};   ///< One job.
  std::optional<std::string> name{};  ///< The jobs of one name.
  std::optional<JobState> state{};    ///< The jobs in one state.
};

/// A stored job. A plain value.
struct JobRecord {
  std::int64_t id;                        ///< As Job::id.
  std::string name;                       ///< As NewJob::name.
  std::string payload;                    ///< As NewJob::payload.
  JobState state;                         ///< Where it stands.
  int priority;                           ///< As NewJob::priority.
  int attempts;                           ///< The attempts that it has used.
  std::optional<std::string> unique_key;  ///< As NewJob::unique_key.
  std::optional<WallTime> scheduled_for;  ///< As Job::scheduled_for.
  std::optional<WallTime> due;            ///< Its next start, or the end of its lease.
  std::optional<WallTime> failed_at;      ///< When it last failed.
  std::optional<std::string> last_error;  ///< Why it last failed.
  std::optional<std::string> cron;        ///< A cron job's dialect, zone and expression.
  std::string context;                    ///< As NewJob::context.
};

/// The jobs of one name, by state. A plain value.
struct NameCounts {
  std::string name;                        ///< As NewJob::name.
  std::uint64_t scheduled = 0;             ///< Those in JobState::scheduled.
  std::uint64_t due = 0;                   ///< Those in JobState::due.
  std::uint64_t running = 0;               ///< Those in JobState::running.
  std::uint64_t dead = 0;                  ///< Those in JobState::dead.
  std::chrono::microseconds oldest_due{};  ///< How long the oldest due job has waited.
  bool paused = false;                     ///< See Store::pause().
};

/// A database of jobs, from sqlite() or postgres(). Copies share their connections.
///
/// Every call is thread-safe and waits for the database. A failure there throws StoreError, and a
/// bad argument std::invalid_argument. In the child of a fork, an inherited store can be destroyed,
/// and any other call throws std::logic_error.
class CREWPOOL_ADDON_API Store {
 public:
  /// @cond INTERNAL
  explicit Store(std::shared_ptr<detail::Backend> backend) : backend_(std::move(backend)) {}
  /// @endcond
  /// Moving copies too, so a moved-from store stays usable.
  Store(const Store&) noexcept = default;
  /// Must not race with another use of its target.
  Store& operator=(const Store&) noexcept = default;

  /// Every name that has jobs or is paused, in order. Reads the whole table.
  std::vector<NameCounts> counts() const;
  /// The first `limit` matching jobs whose id is above `after`, by id.
  std::vector<JobRecord> list(const JobFilter& filter = {}, std::size_t limit = 100,
                              std::int64_t after = 0) const;
  /// One job, or nothing if it has succeeded, was cancelled or never was.
  std::optional<JobRecord> find(std::int64_t id) const;

  /// Makes the matching dead jobs due, with all their attempts, and returns how many. One whose
  /// unique key is taken stays dead.
  std::size_t retry(const JobFilter& filter) const;
  /// Cancels the matching jobs, and returns how many. One that runs gets a stop request and is
  /// deleted when its handler ends; the others are deleted at once.
  std::size_t cancel(const JobFilter& filter) const;
  /// Deletes the matching jobs that have been dead for at least `age`, and returns how many.
  std::size_t prune(Duration age, const JobFilter& filter = {}) const;

  /// Stops every replica from claiming jobs of this name. Those already claimed still run.
  void pause(const std::string& name) const;
  /// Ends a pause, if there is one.
  void resume(const std::string& name) const;

  /// Tells replicas to look for jobs of this name before their next poll. Call it after you commit
  /// a transaction that enqueued some. On SQLite it reaches only the users of this store.
  void notify(const std::string& name) const;

 private:
  friend class Jobs;
  std::shared_ptr<detail::Backend> backend_;  // never null
};

}  // namespace crewpool::durable
