#include "checker/late_loads.hpp"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <span>
#include <vector>

#include "checker/mix.hpp"
#include "checker/report.hpp"
#include "checker/threads.hpp"

namespace model::late_loads {
namespace {

// How far an execution has come, and by what way.
struct Progress {
  std::uint64_t deeds = 0;
  std::uint64_t digest = 0;
};

// A load that could still see a later store.
struct OpenLoad {
  const relacy::History* word;
  std::uint64_t value;
  Place at;
  std::uint64_t deed;
  relacy::Moment moment;
  bool overtaken = false;  // by a write of its thread; otherwise it could simply have run later
};

struct Pair {
  OpenLoad load;
  std::uint64_t stored;
  Progress at_store;
  unsigned rivals;  // the pairs of the same place in the source, from which this one was drawn
};

// What the scout leaves for the replays.
struct Findings {
  std::size_t count;
  std::array<Pair, 32> pairs;
};

enum class Role { original, scout, replay, confirmed_replay } role = Role::original;
Findings* findings;
Progress progress;
std::vector<OpenLoad> open_loads;  // the scout's
const Pair* replayed;              // the scout has ended, so nothing changes it

// True in the copy. The original waits for it, and shares its failure.
bool become_copy(Role copy) {
  std::fflush(stdout);
  if (fork() == 0) {
    role = copy;
    return true;
  }
  int status = 0;
  if (wait(&status) < 0 || status != 0) std::_Exit(1);
  return false;
}

// One pair for each place, or the hints that threads spin on would crowd out all else.
void offer(const OpenLoad& load, std::uint64_t stored) {
  const auto known = std::span(findings->pairs).first(findings->count);
  const auto rival = std::ranges::find_if(known, [&](const Pair& pair) {
    return pair.load.at.line == load.at.line && pair.load.at.file == load.at.file;
  });
  if (rival != known.end()) {
    // Not choose(), whose draws the replay must repeat.
    static std::minstd_rand random(progress.deeds);
    if (random() % ++rival->rivals == 0) *rival = {load, stored, progress, rival->rivals};
  } else if (findings->count < findings->pairs.size()) {
    findings->pairs[findings->count++] = {load, stored, progress, 1};
  }
}

}  // namespace

void explore() {
  if (findings == nullptr) {
    findings = static_cast<Findings*>(
        mmap(nullptr, sizeof(Findings), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  }
  // Now, or the scout's heap would differ from a replay's. Older loads are forgotten.
  open_loads.reserve(256);
  findings->count = 0;
  if (become_copy(Role::scout)) return;
  for (const Pair& pair : std::span(findings->pairs).first(findings->count)) {
    replayed = &pair;
    if (become_copy(Role::replay)) return;
  }
}

bool in_a_copy() { return role != Role::original; }

void end_copy() {
  if (in_a_copy()) std::_Exit(0);
}

void end_unconfirmed_replay() {
  if (role == Role::replay) std::_Exit(0);
}

void note(std::uint64_t deed) {
  if (!in_a_copy()) return;
  progress = {progress.deeds + 1, mix(progress.digest + deed)};
  if (role == Role::replay && progress.deeds > replayed->at_store.deeds) end_copy();
}

std::uint64_t after_relaxed_load(relacy::History& word, std::uint64_t value, Place at) {
  if (role == Role::scout) {
    if (open_loads.size() == open_loads.capacity()) open_loads.erase(open_loads.begin());
    open_loads.push_back({&word, value, at, progress.deeds, relacy::last_operation()});
  }
  if (role != Role::replay || progress.deeds != replayed->load.deed) return value;
  trace({current_thread(), "sees ahead", nullptr, replayed->stored, at.file, at.line});
  return replayed->stored;
}

// What happens after a load may not see, or write, an older value than that one sees.
void after_read(const relacy::History& word) {
  std::erase_if(open_loads, [&](const OpenLoad& load) {
    return load.word == &word && relacy::has_happened(load.moment);
  });
}

void after_write(relacy::History& word, std::uint64_t value) {
  note(value);
  after_read(word);
  for (OpenLoad& load : open_loads) {
    if (load.word == &word && load.overtaken && load.value != value) offer(load, value);
    if (load.moment.thread == current_thread()) load.overtaken = true;
  }
  if (role == Role::replay && progress.deeds == replayed->at_store.deeds &&
      progress.digest == replayed->at_store.digest &&
      !relacy::has_happened(replayed->load.moment)) {
    role = Role::confirmed_replay;
    relacy::mark_latest_seen(word, replayed->load.moment);
  }
}

}  // namespace model::late_loads
