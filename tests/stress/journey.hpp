#pragma once

// The books of a round that ends several parts. A journey is a row of pieces, each of which starts
// when the one before has ended: tasks, continuations, parts of a coroutine and scheduled jobs. It
// audits itself when the last party to it lets go.

#include <cstdint>
#include <exception>
#include <future>
#include <list>
#include <memory>

#include "stress/ledger.hpp"
#include "stress/random.hpp"

namespace crewpool::stress {

// Each piece is counted under exactly one of these.
struct PieceFates {
  std::uint64_t ran = 0;
  std::uint64_t cancelled = 0;  // on request
  std::uint64_t failed = 0;     // skipped after an error, which was read or reported

  std::uint64_t total() const { return ran + cancelled + failed; }
  PieceFates& operator+=(const PieceFates& more);
};

// Every journey and every `on_error` shares it, so it audits itself once nothing more can happen.
class Logbook {
 public:
  // How the round's parts will end.
  enum class Ending { one_by_one, together, by_force };

  Logbook(Ending how, std::promise<PieceFates> verdict);
  ~Logbook();

  void report(const std::exception_ptr& error);

  const Ending ending;

 private:
  friend class Journey;

  std::promise<PieceFates> verdict_;
  Count ran_;
  Count cancelled_;
  Count failed_;
  // The library's own errors do not say whose they are.
  Count reports_;
  Count reports_due_;
};

class Journey {
 public:
  // What a piece needs in order to run, once the one before has.
  enum class Needs {
    nothing,    // so only force can keep it from running
    open_part,  // it asks for a pool as it goes along
    sleep,
    timer
  };
  struct Entry {
    Needs needs;
    Count runs;
  };

  explicit Journey(std::shared_ptr<Logbook> logbook) : logbook_(std::move(logbook)) {}
  ~Journey();

  Entry& add(Needs needs) { return entries_.emplace_back(needs); }
  // Signs for the error that its reader got.
  void read(const std::exception_ptr& error);

  Count cancels;
  Count timeouts;  // that were set
  Count mishaps_thrown;
  Count mishaps_seen;
  int written_by_runs = 0;  // plain, so that ThreadSanitizer checks that its pieces are in order

 private:
  enum class Fate { cancelled, failed };
  Fate fate_of_the_rest(Needs first_unrun) const;

  const std::shared_ptr<Logbook> logbook_;
  std::list<Entry> entries_;
  Count errors_read_;
};

// What a piece throws, so that whoever gets it can sign for it.
struct Mishap {
  std::shared_ptr<Journey> journey;
};

// A capture that signs for one piece when it is called.
class Piece {
 public:
  Piece(std::shared_ptr<Journey> journey, Journey::Needs needs, Random& random);
  void operator()() const;

 private:
  std::shared_ptr<Journey> journey_;
  Journey::Entry* entry_;
  bool dawdles_;
  bool throws_;
};

// Sends journeys and series across two pools and a scheduler, and ends those under them.
PieceFates play_journeys(std::uint64_t seed);

}  // namespace crewpool::stress
