// A time zone that follows std::chrono::reload_tzdb().
//
// It keeps a name and its own copy of the offsets, and no pointer into a database, which the
// program may erase once it has a newer one.
#pragma once

#include <atomic>
#include <string>

#include "cron/offsets.hpp"

namespace crewpool::cron {

class Zone {
 public:
  // Takes a name from zone_name.hpp. Throws std::invalid_argument if its rules cannot be read.
  explicit Zone(std::string name);

  const std::string& name() const noexcept { return name_; }

  // From the newest database, or if that lacks the zone, from the last one used. Thread-safe.
  const Offsets& offsets() const noexcept;

 private:
  struct Edition;
  static const Edition& newest_edition(const std::string& name);

  std::string name_;
  mutable std::atomic<const Edition*> edition_ = nullptr;  // stays null for UTC
  Offsets utc_;
};

}  // namespace crewpool::cron
