#include "durable/sqlite/database.hpp"

#include <thread>

#include "durable/text.hpp"

namespace crewpool::durable::detail::lite {
namespace {

// Half of SQLite's own threshold, so that other programs' connections seldom reach theirs.
constexpr int checkpoint_pages = 500;
// The longest sleep between two tries at the lock.
constexpr Micros longest_sleep{1000};
constexpr std::chrono::milliseconds longest_streak{50};

}  // namespace

// A thread's hold on the connection, in the order of asking.
class Database::Turn {
 public:
  Turn(Database& database, Steady::time_point deadline) : database_(database) {
    std::unique_lock lock(database.mutex_);
    database.turns_.push_back(this);
    if (!database.turn_ended_.wait_until(lock, deadline,
                                         [&] { return database.turns_.front() == this; })) {
      database.turns_.remove(this);
      throw DatabaseError(DatabaseError::Kind::outage, database.subject_ + ": database is locked");
    }
    database.deadline_ = deadline;
  }
  Turn(const Turn&) = delete;

  ~Turn() {
    sqlite3* connection = database_.connection_.get();
    if (sqlite3_get_autocommit(connection) == 0)
      sqlite3_exec(connection, "ROLLBACK", nullptr, nullptr, nullptr);
    const std::lock_guard lock(database_.mutex_);
    database_.turns_.pop_front();
    database_.turn_ended_.notify_all();
  }

 private:
  Database& database_;
};

Database::Database(const std::string& path, const StoreOptions& options)
    : subject_("SQLite file " + escaped(path)),
      clock_(options.clock),
      connection_(open(path.c_str(), options.migrate ? SQLITE_OPEN_CREATE : 0)),
      statements_(connection_.get(), subject_),
      deadline_(deadline_after(options.timeout)) {
  sqlite3* connection = connection_.get();
  sqlite3_busy_handler(
      connection,
      [](void* self, int) { return static_cast<Database*>(self)->wait_for_lock() ? 1 : 0; }, this);
  // This also turns off SQLite's own checkpoints.
  sqlite3_wal_hook(
      connection,
      [](void* self, sqlite3*, const char*, int pages) {
        static_cast<Database*>(self)->log_pages_ = pages;
        return SQLITE_OK;
      },
      this);
  const auto timestamp = [](sqlite3_context* call, int, sqlite3_value**) {
    const Time now = static_cast<const Database*>(sqlite3_user_data(call))->now_;
    sqlite3_result_int64(call, now.time_since_epoch().count());
  };
  if (sqlite3_create_function(connection, "statement_timestamp", 0, SQLITE_UTF8, this, timestamp,
                              nullptr, nullptr) != SQLITE_OK) {
    throw_error(connection, subject_);
  }
  // A commit deletes the rollback journal, and only EXTRA waits until that is on the disk.
  statements_.run({"PRAGMA synchronous = EXTRA"});
  statements_.run({"PRAGMA fullfsync = ON"});
}

Database::Connection Database::open(const char* path, int flags) const {
  sqlite3* opened = nullptr;
  const int code =
      sqlite3_open_v2(path, &opened, flags | SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  Connection connection(opened);
  if (code != SQLITE_OK) throw_error(opened, subject_);
  return connection;
}

void Database::write(Steady::time_point deadline, const Body& body) {
  const Turn turn(*this, deadline);
  let_others_in();
  statements_.run({"BEGIN IMMEDIATE"});
  read_clock();
  body(statements_, now_);
  statements_.run({"COMMIT"});
  if (log_pages_ >= checkpoint_pages) checkpoint();
  wrote_at_ = Steady::now();
}

// SQLite's lock has no queue, so one write after another would keep other processes from renewing
// their leases. Each streak of writes ends with a gap that none of them can sleep through.
void Database::let_others_in() {
  const Steady::time_point gap_ends = wrote_at_ + longest_sleep * 3 / 2;
  if (Steady::now() < gap_ends && wrote_at_ - streak_began_ < longest_streak) return;
  std::this_thread::sleep_until(gap_ends);
  streak_began_ = Steady::now();
}

void Database::read(Steady::time_point deadline, const Body& body) {
  const Turn turn(*this, deadline);
  read_clock();
  body(statements_, now_);
}

void Database::read_clock() {
  now_ = std::chrono::floor<Micros>(clock_ ? clock_->wall_now() : std::chrono::system_clock::now());
}

// SQLite's own waits grow to 100 ms, and would seldom hit the gaps that a busy process leaves.
bool Database::wait_for_lock() {
  if (Steady::now() >= deadline_) return false;
  std::this_thread::sleep_for(longest_sleep * (1 + jitter_() % 10) / 10);
  return true;
}

// A connection in a transaction cannot checkpoint, so a second one does. If the lock is taken, the
// next commit tries again. The turn rolls the transaction back.
void Database::checkpoint() noexcept {
  try {
    deadline_ = {};
    statements_.run({"BEGIN IMMEDIATE"});
    const Connection second = open(sqlite3_db_filename(connection_.get(), "main"), 0);
    sqlite3_exec(second.get(),
                 "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA wal_checkpoint", nullptr,
                 nullptr, nullptr);
    log_pages_ = 0;
  } catch (const std::exception&) {
    // The commit stands, and its caller must not hear otherwise.
  }
}

}  // namespace crewpool::durable::detail::lite
