#include "durable/backend.hpp"

#include <unistd.h>

#include <stdexcept>
#include <utility>

#include "durable/checks.hpp"
#include "durable/text.hpp"

namespace crewpool::durable::detail {

DatabaseError::DatabaseError(Kind of, const std::string& message)
    : StoreError("crewpool: " + message), kind(of) {}

DatabaseError::~DatabaseError() = default;

Claimed read_claimed(Row& row) {
  return {.id = row[0].number,
          .name = std::move(row[1].bytes),
          .payload = std::move(row[2].bytes),
          .priority = row[3].as_int(),
          .attempts = row[4].as_int(),
          .crashes = row[5].as_int(),
          .due = row[6].as_time(),
          .scheduled_for = row[7].optional_time(),
          .cancelled = row[8].number != 0,
          .cron = row[9].take_optional_bytes(),
          .replan = row[10].number != 0,
          .context = std::move(row[11].bytes)};
}

Backend::Backend(const StoreOptions& options) : options_(options), process_(getpid()) {
  require(options.timeout > Duration::zero(), "a store's timeout must be positive");
}

std::vector<Rows> Backend::write(std::span<const Statement> statements) {
  for (const Steady::time_point deadline = default_deadline();;) {
    try {
      return transact(statements, deadline);
    } catch (const DatabaseError& error) {
      if (error.kind != DatabaseError::Kind::contended || Steady::now() >= deadline) throw;
    }
  }
}

std::shared_ptr<void> Backend::listen(Listener listener) {
  receive_broadcasts();
  std::unique_lock lock(listeners_mutex_);
  const auto entry = listeners_.insert(listeners_.end(), std::move(listener));
  lock.unlock();
  return {nullptr, [this, entry](void*) {
            const std::lock_guard relock(listeners_mutex_);
            listeners_.erase(entry);
          }};
}

void Backend::hint_locally(std::span<const std::string> hints) {
  const std::lock_guard lock(listeners_mutex_);
  for (const Listener& listener : listeners_) {
    for (const std::string& hint : hints) listener(hint);
  }
}

bool Backend::inherited() const noexcept { return getpid() != process_; }

void Backend::refuse_if_inherited() const {
  if (inherited()) throw std::logic_error("crewpool: a job store cannot be used after fork()");
}

Store make_store(std::unique_ptr<Backend> backend) {
  return Store({backend.release(), [](const Backend* last) {
                  if (!last->inherited()) delete last;
                }});
}

bool needs_migration(std::int64_t found, bool migrate) {
  const auto refuse = [](const std::string& message) {
    throw DatabaseError(DatabaseError::Kind::failed, message);
  };
  const std::string versions =
      joined("the job tables have version ", found, ", and this release has ", schema_version);
  if (found > schema_version) refuse(versions + ": use a newer crewpool");
  if (found < schema_version && !migrate) {
    refuse((found == 0 ? "the database has no job tables" : versions) +
           ": run `crewpool-jobs migrate`");
  }
  return found < schema_version;
}

}  // namespace crewpool::durable::detail
