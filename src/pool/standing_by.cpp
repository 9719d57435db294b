// A worker that has lost a task to another may do best to leave the next ones alone too.
//
// If the others keep up with the producers, or get through tasks faster than the head's cache line
// can move between cores, one more taker would only slow them. So this worker watches, holding the
// search to spare everyone their wake-ups, and steps in within microseconds of that changing.

#include "pool/pool.hpp"

namespace crewpool::detail {

using namespace std::chrono_literals;

[[gnu::noinline]] void Pool::step_back(Worker& self) {
  self.ends_unhindered.store(false, relaxed);  // a hint
  if (!self.restraint.wants_trial()) {
    stand_by(self, FirstLook::short_one);
    return;
  }
  const auto reading = [this] { return Restraint::Reading{now(), queue_.traffic().taken}; };
  const Restraint::Span pace = self.restraint.pace_to_beat(reading());
  const Restraint::Trial trial = stand_by(self, FirstLook::long_one, pace);
  self.restraint.rejoin(reading(), trial);
}

[[gnu::noinline]] Restraint::Trial Pool::stand_by(Worker& self, FirstLook first,
                                                  Restraint::Span pace) {
  constexpr Restraint::Span most_credit = 10us;  // enough to sit through a page fault
  constexpr unsigned long_look = 96;
  Instant since = now();
  const Instant outdated_at = pace > Restraint::tiny_task ? since + 1ms : never;
  SlotQueue::Traffic before = queue_.traffic();
  Restraint::Span credit{};
  for (auto trial = Restraint::Trial::failed;; trial = Restraint::Trial::paid) {
    relax(trial == Restraint::Trial::paid || first == FirstLook::long_one ? long_look : 8);
    const Instant time = now();
    const SlotQueue::Traffic after = queue_.traffic();
    const std::int64_t taken = after.taken - before.taken;
    const bool keeping_up = taken > 0 && after.taken >= before.admitted;
    const bool ran_dry = after.taken >= after.admitted;
    credit = std::min(credit + taken * pace - (time - since), most_credit);
    if (!keeping_up && (ran_dry || credit < 0ns)) return trial;
    if (time > outdated_at) return Restraint::Trial::outdated;

    self.searching = self.searching || queue_.begin_search();
    if (!self.searching && keeping_up) return trial;  // one watcher is enough
    credit = std::max(credit, 0ns);
    since = time;
    before = after;
    std::this_thread::yield();
  }
}

}  // namespace crewpool::detail
