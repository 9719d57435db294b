#include "stress/journey.hpp"

#include <crewpool/task/errors.hpp>

#include <algorithm>
#include <thread>
#include <utility>

#include "stress/verdict.hpp"

namespace crewpool::stress {

PieceFates& PieceFates::operator+=(const PieceFates& more) {
  return *this = {ran + more.ran, cancelled + more.cancelled, failed + more.failed};
}

Logbook::Logbook(Ending how, std::promise<PieceFates> verdict)
    : ending(how), verdict_(std::move(verdict)) {}

Logbook::~Logbook() {
  expect(reports_ >= reports_due_, "work that is lost unasked is reported");
  verdict_.set_value({ran_, cancelled_, failed_});
}

void Logbook::report(const std::exception_ptr& error) try {
  std::rethrow_exception(error);
} catch (const Mishap& mishap) {
  mishap.journey->mishaps_seen.add();
} catch (const Rejected&) {
  reports_.add();
} catch (const TimedOut&) {
  reports_.add();
} catch (const Cancelled&) {
  reports_.add();
} catch (...) {
  fail("on_error gets only what was thrown");
}

Journey::~Journey() {
  const bool may_be_stopped =
      cancels + timeouts > 0 || logbook_->ending == Logbook::Ending::by_force;
  expect(mishaps_seen <= mishaps_thrown, "no error is seen twice");
  expect(mishaps_seen == mishaps_thrown || may_be_stopped, "each error is seen");

  const auto has_run = [](const Entry& entry) { return entry.runs > 0; };
  const auto first_unrun = std::ranges::find_if_not(entries_, has_run);
  const auto ran = static_cast<std::uint64_t>(std::distance(entries_.begin(), first_unrun));
  expect(std::cmp_equal(written_by_runs, ran), "each piece runs once, after the one before");
  logbook_->ran_.add(ran);
  if (first_unrun == entries_.end()) return;
  const bool failed = fate_of_the_rest(first_unrun->needs) == Fate::failed;
  (failed ? logbook_->failed_ : logbook_->cancelled_).add(entries_.size() - ran);
}

Journey::Fate Journey::fate_of_the_rest(Needs first_unrun) const {
  using enum Logbook::Ending;
  if (mishaps_seen > 0) return Fate::failed;
  const Logbook::Ending ending = logbook_->ending;
  const bool is_dropped_timer =
      first_unrun == Needs::timer || (first_unrun == Needs::sleep && ending == one_by_one);
  if (cancels > 0 || is_dropped_timer) return Fate::cancelled;
  if (ending == by_force) return errors_read_ > 0 ? Fate::failed : Fate::cancelled;

  const auto is_at_risk = [ending](const Entry& entry) {
    return entry.needs == Needs::timer || (entry.needs != Needs::nothing && ending == one_by_one);
  };
  expect(timeouts > 0 || std::ranges::any_of(entries_, is_at_risk),
         "a graceful end finishes what was accepted");
  if (errors_read_ == 0) logbook_->reports_due_.add();
  return Fate::failed;
}

void Journey::read(const std::exception_ptr& error) try {
  std::rethrow_exception(error);
} catch (const Mishap& mishap) {
  mishap.journey->mishaps_seen.add();
} catch (const TimedOut&) {
  expect(timeouts > 0, "nothing times out without a timeout");
  errors_read_.add();
} catch (const Rejected&) {
  errors_read_.add();
} catch (const Cancelled&) {
  errors_read_.add();
}

Piece::Piece(std::shared_ptr<Journey> journey, Journey::Needs needs, Random& random)
    : journey_(std::move(journey)),
      entry_(&journey_->add(needs)),
      dawdles_(random.one_in(8)),
      throws_(random.one_in(32)) {}

void Piece::operator()() const {
  entry_->runs.add();
  ++journey_->written_by_runs;
  if (dawdles_) std::this_thread::sleep_for(std::chrono::microseconds(20));
  if (!throws_) return;
  journey_->mishaps_thrown.add();
  throw Mishap{journey_};
}

}  // namespace crewpool::stress
