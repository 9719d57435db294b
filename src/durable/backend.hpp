// What the logic of durable jobs needs of a database. A back end is this interface in SQL.
//
// A job is one row. `due` says when it may be claimed: its scheduled time, the end of a back-off,
// or the end of a lease; a dead job has none. So one index finds new and abandoned work alike. A
// claim writes a `token`, and each later write applies only while that token is there.
#pragma once

#include <crewpool/durable/store.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "durable/sql.hpp"

namespace crewpool::durable::detail {

// A checked NewJob on its way into the table.
struct Insertion {
  std::string name;
  std::string payload;
  std::optional<std::string> unique_key;
  std::string context;
  int priority = 0;
  std::optional<Time> at{};  // otherwise `delay` from now
  Micros delay{};
  // A back end that can lose an answer picks the id first, so that a second try adds no second job.
  std::optional<std::int64_t> id{};
};

// What a NewJob or an Insertion takes of JobsOptions::enqueue_bytes.
std::size_t bytes_of(const auto& job) {
  return job.payload.size() + job.context.size() + (job.unique_key ? job.unique_key->size() : 0);
}

// A row as a claim left it.
struct Claimed {
  std::int64_t id;
  std::string name;
  std::string payload;
  int priority;
  int attempts;
  int crashes;                        // at least 1 once a lease has run out
  Time due;                           // before the claim
  std::optional<Time> scheduled_for;  // unset only in a cron job that has no instant yet
  bool cancelled;
  std::optional<std::string> cron;
  bool replan;  // `cron` has changed since `scheduled_for` was worked out
  std::string context;
};

// Takes the columns id, name, payload, priority, attempts, crashes, claimed_due, scheduled_for,
// cancelled, cron, replan and context.
CREWPOOL_ADDON_API Claimed read_claimed(Row& row);

// A place in the order in which one name's jobs are claimed.
struct Position {
  int priority;
  Time due;
  std::int64_t id;
};

// Asks for due jobs that are not paused: by priority, and then from the name that has waited
// longest. The last job may overdraw `budget`, and a lone job `bytes`.
struct ClaimRequest {
  struct Name {
    std::string_view name;
    std::int64_t weight;                      // what each job takes from `budget`
    std::optional<std::int64_t> concurrency;  // the most live leases that the name may have
    // A back end may then leave out the earlier jobs of that priority, and all lower priorities.
    std::optional<Position> after;
  };
  std::vector<Name> names;
  std::int64_t budget;
  std::int64_t bytes;  // of payloads
  std::int64_t token;
  Micros lease;
};

struct ExchangeResult {
  std::vector<Rows> written;  // one for each statement
  // The rest is set only by a claim.
  std::vector<Claimed> claimed;
  Time now;
  // Of the names asked for. It may miss the end of a lease, and anything if jobs were claimed.
  std::optional<Time> next_due;
};

// A hint is a job's name when such jobs may be due, `any_name`, or `cancellation`.
using Listener = std::function<void(std::string_view hint)>;
inline constexpr std::string_view any_name;
inline constexpr std::string_view cancellation = "\tcancelled";  // no job's name has a tab

// Every call is thread-safe, and throws DatabaseError. A deadline ends its waits.
class Backend {
 public:
  CREWPOOL_ADDON_API explicit Backend(const StoreOptions& options);
  virtual ~Backend() = default;

  // Runs the statements in one transaction.
  virtual std::vector<Rows> transact(std::span<const Statement> statements,
                                     Steady::time_point deadline) = 0;
  // The same for one statement that only reads.
  virtual Rows query(const Statement& statement) = 0;
  // As transact(), but tries again while other transactions are in the way.
  std::vector<Rows> write(std::span<const Statement> statements);

  // Inserts in one transaction. A job without a result lost a race, and is to be sent again.
  virtual std::vector<std::optional<Enqueued>> insert(std::span<Insertion* const> jobs) = 0;
  // Runs the statements of a replica and then its claim, in one transaction.
  virtual ExchangeResult exchange(std::vector<Statement> writes,
                                  const std::optional<ClaimRequest>& claim,
                                  Steady::time_point deadline) = 0;

  // Whether two exchanges can make progress at once.
  virtual bool is_concurrent() const = 0;

  // The listener gets hints until the result is destroyed. It must not call this object.
  [[nodiscard]] std::shared_ptr<void> listen(Listener listener);
  // Tells this object's listeners.
  CREWPOOL_ADDON_API void hint_locally(std::span<const std::string> hints);
  // Tells the listeners of other stores. Hints may be lost, so it never throws.
  virtual void broadcast(std::span<const std::string> /*hints*/,
                         Steady::time_point /*deadline*/) noexcept {}

  const StoreOptions& options() const { return options_; }
  Steady::time_point default_deadline() const { return deadline_after(options_.timeout); }

  // True in the child of a fork, which must neither use nor close the connections.
  bool inherited() const noexcept;
  void refuse_if_inherited() const;

 private:
  // From now on, passes the broadcasts of other stores to hint_locally(). May be called again.
  virtual void receive_broadcasts() {}

  StoreOptions options_;
  long process_;
  std::mutex listeners_mutex_;
  std::list<Listener> listeners_;
};

// Takes over `backend`, and leaves it open in the child of a fork.
CREWPOOL_ADDON_API Store make_store(std::unique_ptr<Backend> backend);

// Whether tables of version `found`, or none if that is 0, are to be upgraded. Throws if they are
// newer than this release, or older and not to be migrated.
CREWPOOL_ADDON_API bool needs_migration(std::int64_t found, bool migrate);

}  // namespace crewpool::durable::detail
