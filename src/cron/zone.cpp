#include "cron/zone.hpp"

#include <chrono>
#include <exception>
#include <map>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "cron/text.hpp"
#include "cron/zone_name.hpp"

namespace crewpool::cron {

// A zone as one version of the database has it.
struct Zone::Edition {
  std::string version;
  Offsets offsets;
};

const Zone::Edition& Zone::newest_edition(const std::string& name) {
  struct Cache {
    std::mutex mutex;
    std::map<std::pair<std::string, std::string>, Edition> editions;
  };
  // Never emptied, so that a reader needs no count, and a static's destructor can use a Cron.
  static Cache& cache = *new Cache;

  const std::scoped_lock lock(cache.mutex);
  const std::chrono::tzdb& database = std::chrono::get_tzdb();
  const std::pair key(database.version, name);
  if (const auto found = cache.editions.find(key); found != cache.editions.end()) {
    return found->second;
  }
  Edition edition{database.version, Offsets(*database.locate_zone(name))};
  return cache.editions.emplace(key, std::move(edition)).first->second;
}

Zone::Zone(std::string name) : name_(std::move(name)) {
  if (name_ == utc_name) return;
  try {
    edition_ = &newest_edition(name_);
  } catch (const std::runtime_error& error) {
    refuse(zone_subject, name_, "it cannot be loaded: " + in_quotes(error.what()));
  }
}

const Offsets& Zone::offsets() const noexcept {
  const Edition* edition = edition_.load(std::memory_order_acquire);  // pairs with the store below
  if (edition == nullptr) return utc_;
  try {
    // A store that loses a race with a newer one is put right by the next call.
    if (edition->version != std::chrono::get_tzdb().version) {
      edition = &newest_edition(name_);
      edition_.store(edition, std::memory_order_release);  // pairs with the load above
    }
    return edition->offsets;
  } catch (const std::exception&) {
    return edition->offsets;  // old rules serve a job better than none
  }
}

}  // namespace crewpool::cron
