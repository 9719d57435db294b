// An SQLite file, with one connection that threads take in turn.
//
// The file keeps its journal mode, which for a new one is a rollback journal. In WAL mode, SQLite
// before 3.51.3 can lose commits when a checkpoint races a commit on another connection, and the
// connections of a program that shares the file are beyond reach. If a file is in WAL mode all the
// same, this class checkpoints only while it holds the write lock.
#pragma once

#include <crewpool/durable/store.hpp>

#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <random>
#include <string>

#include "durable/sqlite/statements.hpp"

namespace crewpool::durable::detail::lite {

// Thread-safe.
class Database {
 public:
  // `now` is what statement_timestamp() gives throughout the body.
  using Body = std::function<void(Statements& statements, Time now)>;

  Database(const std::string& path, const StoreOptions& options);

  // Runs `body` in a transaction that holds the write lock.
  void write(Steady::time_point deadline, const Body& body);
  void read(Steady::time_point deadline, const Body& body);

  const std::string& subject() const { return subject_; }

 private:
  struct Close {
    void operator()(sqlite3* connection) const { sqlite3_close(connection); }
  };
  using Connection = std::unique_ptr<sqlite3, Close>;
  class Turn;

  Connection open(const char* path, int flags) const;
  void let_others_in();
  void read_clock();
  bool wait_for_lock();
  void checkpoint() noexcept;

  const std::string subject_;
  const ManualClock* const clock_;

  // A plain mutex would let a busy thread keep the connection from the one that renews leases.
  std::mutex mutex_;
  std::condition_variable turn_ended_;
  std::list<Turn*> turns_;  // the first may use the connection, and the fields below

  Connection connection_;
  Statements statements_;
  Steady::time_point deadline_;
  Steady::time_point wrote_at_;
  Steady::time_point streak_began_;
  Time now_;
  int log_pages_ = 0;
  std::minstd_rand jitter_{std::random_device{}()};
};

}  // namespace crewpool::durable::detail::lite
