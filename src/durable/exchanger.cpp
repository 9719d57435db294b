#include "durable/exchanger.hpp"

#include <algorithm>
#include <array>
#include <random>
#include <tuple>
#include <utility>

namespace crewpool::durable::detail {
namespace {

using namespace std::chrono_literals;

constexpr auto full_pool_pause = 5ms;
constexpr auto gathering_time = 10ms;
constexpr auto rewind_interval = 1s;

std::size_t concurrency_of(const ThreadPool& pool, const JobsOptions& options) {
  return std::min(options.concurrency.value_or(*pool.limits().max_threads), thread_limit);
}

std::uint64_t random_token() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

}  // namespace

Exchanger::Exchanger(const Services& services, const JobsOptions& options)
    : services_(services),
      lease_(micros(options.lease)),
      poll_interval_(micros(options.poll_interval)),
      dispatcher_(
          std::make_shared<Dispatcher>(services, concurrency_of(services.pool, options), lease_)),
      state_(dispatcher_->state()),
      last_token_(random_token()),
      outage_(std::min<Micros>(lease_ / 10, 1s)) {}

void Exchanger::start() {
  thread_ = std::jthread([this] { work(); });
}

void Exchanger::hint(std::string_view hint) {
  const Lock lock(state_.mutex);
  if (hint == cancellation) {
    renew_now_ = true;
  } else if (hint == any_name || services_.registrations.contains(hint)) {
    claim_at_ = {};
  } else {
    return;
  }
  state_.changed.notify_all();
}

void Exchanger::check_leases() {
  const Lock lock(state_.mutex);
  if (state_.worklist.empty()) return;
  state_.worklist.expire(Steady::now());
  state_.changed.notify_all();
}

void Exchanger::shutdown(bool stop_handlers) {
  const Lock lock(state_.mutex);
  state_.worklist.close();
  if (stop_handlers) state_.worklist.stop_running();
  state_.changed.notify_all();
}

bool Exchanger::await_termination(Steady::time_point deadline) {
  Lock lock(state_.mutex);
  return progressed_.wait_until(lock, deadline, [&] { return terminated_; });
}

void Exchanger::join() {
  {
    const Lock lock(state_.mutex);
    joined_at_ = Steady::now();
  }
  if (thread_.joinable()) thread_.join();
  if (helper_.joinable()) helper_.join();
  dispatcher_->release_pool();
}

bool Exchanger::wait_idle(Steady::time_point deadline) {
  Lock lock(state_.mutex);
  const std::uint64_t asked = ++idle_asked_;
  state_.changed.notify_all();
  return progressed_.wait_until(lock, deadline,
                                [&] { return idle_confirmed_ >= asked || terminated_; });
}

void Exchanger::add_counts(JobsStats& stats) const {
  const Lock lock(state_.mutex);
  stats.prefetched = state_.worklist.waiting();
  stats.running = state_.worklist.running();
  stats.succeeded = state_.succeeded;
  stats.failed = state_.failed;
  stats.leases_lost = state_.worklist.leases_lost();
}

void Exchanger::work() {
  const Worklist& worklist = state_.worklist;
  Lock lock(state_.mutex);
  while (!is_done()) {
    const bool pool_is_full = !dispatcher_->dispatch(lock);

    // The lock is held from here to the wait, so no change goes unseen.
    const Steady::time_point now = Steady::now();
    review(now);
    const Steady::time_point not_before =
        retry_at_.value_or(state_.is_gathering(now) ? state_.gather_until : now);
    const std::optional<Room> room = worklist.room(now, overlaps() ? 2 : 1);
    if (now >= not_before &&
        (renew_now_ || worklist.has_writes(now) || (room && wants_claim(now)))) {
      store_and_claim(lock, room.value_or(Room{}), now);
    } else if (!is_done()) {
      Steady::time_point wake = std::min(worklist.next_review(), room ? claim_at_ : now + 1h);
      if (now < not_before) wake = not_before;
      state_.changed.wait_until(lock, pool_is_full ? std::min(wake, now + full_pool_pause) : wake);
    }
  }
  terminated_ = true;
  progressed_.notify_all();
  state_.changed.notify_all();
}

void Exchanger::review(Steady::time_point now) {
  Worklist& worklist = state_.worklist;
  if (!worklist.closed() && services_.pool.state() != RunState::running) worklist.close();
  if (worklist.review(now, services_.clock.now())) state_.prefetch.forget_times();
  if (overlaps() && !helper_.joinable()) helper_ = std::jthread([this] { help(); });
  if (worklist.empty()) renew_now_ = false;
}

void Exchanger::store_and_claim(Lock& lock, const Room& room, Steady::time_point now) {
  const bool asked = std::exchange(renew_now_, false);
  // Virtual time may have jumped past this replica's leases, and it must not take over its own.
  const bool renew_all = asked || services_.backend.options().clock != nullptr;
  if (!exchange(lock, state_.worklist.take_writes(now, renew_all, room), now)) {
    renew_now_ = renew_now_ || asked;
  }
}

void Exchanger::help() {
  Worklist& worklist = state_.worklist;
  Lock lock(state_.mutex);
  while (!worklist.closed()) {
    const Steady::time_point now = Steady::now();
    const bool may = overlaps() && worklist.can_overlap();
    if (may && state_.is_gathering(now)) {
      state_.changed.wait_until(lock, auto(state_.gather_until));
    } else if (const std::optional<Room> room = may ? worklist.room(now, 2) : std::nullopt) {
      exchange(lock, worklist.take_removals(*room), now);
      dispatcher_->dispatch(lock);
    } else {
      state_.changed.wait(lock);
    }
  }
}

bool Exchanger::is_done() const {
  const Worklist& worklist = state_.worklist;
  if (!worklist.closed() || worklist.running() > 0 || worklist.exchanging()) return false;
  return worklist.empty() || (joined_at_ && outage_.has_lasted(lease_, *joined_at_));
}

bool Exchanger::overlaps() const {
  return state_.prefetch.has_backlog() && !retry_at_ && services_.backend.is_concurrent();
}

bool Exchanger::wants_claim(Steady::time_point now) const {
  return now >= claim_at_ || (idle_confirmed_ < idle_asked_ && state_.worklist.empty());
}

// False if it failed. It lets go of the lock meanwhile.
bool Exchanger::exchange(Lock& lock, Worklist::Batch batch, Steady::time_point sent) {
  Backend& backend = services_.backend;
  // A claim proves that nothing is due only if no job could end, or be locked, while it looked.
  const std::uint64_t idle_asked = state_.worklist.is_one_exchange_from_empty() ? idle_asked_ : 0;
  std::optional<ClaimRequest> request;
  if (batch.reserved.budget > 0) request = claim_request(batch.reserved, sent);

  lock.unlock();
  ExchangeResult result;
  try {
    result = backend.exchange(batch.writes.statements(lease_), request,
                              std::min(backend.default_deadline(), sent + lease_ / 3));
  } catch (const DatabaseError& error) {
    services_.reporter.store_failed(error);
    lock.lock();
    retry_at_ = outage_.failed();
    claim_at_ = {};
    state_.worklist.not_stored(std::move(batch));
    state_.prefetch.forget_times();  // the claim may have been too large for its deadline
    state_.changed.notify_all();
    return false;
  }
  const Renewed renewed = batch.writes.read_renewed(result.written);
  if (batch.gives_back) {
    const std::array hints{std::string(any_name)};
    backend.hint_locally(hints);
    backend.broadcast(hints, sent + lease_ / 3);
  }
  lock.lock();

  outage_.ended();
  retry_at_.reset();
  if (request) accept(lock, *request, result, sent);
  state_.worklist.stored(batch, renewed, sent);
  state_.changed.notify_all();
  if (!request) return true;
  const auto resumed = [](const ClaimRequest::Name& name) { return name.after.has_value(); };
  if (!result.claimed.empty() || std::ranges::any_of(request->names, resumed)) {
    claim_at_ = {};
  } else if (idle_asked > idle_confirmed_ && state_.worklist.empty()) {
    idle_confirmed_ = idle_asked;
    progressed_.notify_all();
  }
  return true;
}

// Hints that come from now on bring the next claim forward again.
ClaimRequest Exchanger::claim_request(const Room& room, Steady::time_point now) {
  claim_at_ = deadline_after(poll_interval_);
  if (now >= rewind_at_) {
    state_.prefetch.rewind();
    rewind_at_ = now + rewind_interval;
  }
  return {.names = state_.prefetch.names((room.budget + room.jobs - 1) / room.jobs),
          .budget = room.budget,
          .bytes = room.bytes,
          .token = static_cast<std::int64_t>(++last_token_),
          .lease = lease_};
}

// Empties the rows of `result`. It lets go of the lock, so that handlers go on meanwhile.
void Exchanger::accept(Lock& lock, const ClaimRequest& request, ExchangeResult& result,
                       Steady::time_point sent) {
  services_.clock.set(result.now);
  if (result.next_due) {
    claim_at_ =
        std::min(claim_at_, deadline_after(std::max(*result.next_due, result.now) - result.now));
  }
  const auto order = [](const Claimed& job) { return std::tuple(-job.priority, job.due, job.id); };
  if (!std::ranges::is_sorted(result.claimed, {}, order))
    std::ranges::sort(result.claimed, {}, order);
  state_.prefetch.advance(request, result.claimed);

  lock.unlock();
  std::vector<RunPtr> runs;
  std::vector<std::pair<Fence, Outcome>> not_run;
  for (Claimed& row : result.claimed) {
    const Registration& registration = services_.registrations.find(row.name)->second;
    Claim claim(std::move(row), request.token, registration);
    if (std::optional<Outcome> outcome = claim.triage(result.now)) {
      if (outcome->failure) services_.reporter.job_failed(*outcome->failure);
      not_run.emplace_back(claim.fence(), *std::move(outcome));
    } else {
      runs.push_back(std::make_shared<Run>(std::move(claim), services_.callbacks));
    }
  }
  lock.lock();

  for (auto& [fence, outcome] : not_run) {
    state_.count(outcome);
    state_.worklist.add_outcome(fence, std::move(outcome));
  }
  const Steady::time_point now = Steady::now();
  for (const RunPtr& run : runs) {
    run->status = {.weight = state_.prefetch.weight(run->claim.registration()),
                   .since = now,
                   .renewed_at = sent};
  }
  state_.worklist.add(std::move(runs));
  if (state_.prefetch.has_backlog()) state_.gather_until = now + gathering_time;
}

}  // namespace crewpool::durable::detail
