#include "stress/round.hpp"

#include <crewpool/pool/priority_queue.hpp>

#include <latch>
#include <optional>
#include <thread>

#include "stress/body.hpp"
#include "stress/submission.hpp"
#include "stress/verdict.hpp"

namespace crewpool::stress {

using namespace std::chrono_literals;

Round::Round(std::uint64_t seed, bool roomy)
    : roomy_(roomy), random_(seed), sabotage_seed_(random_.next()) {
  draw_options();
  draw_callbacks();
  draw_hooks();
  pool_ = std::make_unique<ThreadPool>(options_);
}

PoolLimits Round::draw_limits(Random& random) const {
  const std::size_t max = 1 + random.below(random.one_in(2) ? 2 : most_threads);
  const auto capacity = roomy_ ? random.pick<std::size_t>({4096, 65'536, unbounded})
                               : random.pick<std::size_t>({0, 1, 2, 7, 64, 600, 4096, unbounded});
  const bool can_grow = capacity != unbounded || options_.growth == Growth::threads_first;
  const auto keep_alive = random.pick<Duration>({0us, 30us, 1ms, Duration::never()});
  return {.core_threads = can_grow ? random.below(max + 1) : max,
          .max_threads = max,
          .queue_capacity = capacity,
          .keep_alive = keep_alive,
          .core_timeout = keep_alive != Duration::zero() && random.one_in(3)};
}

Torrent& Round::open_torrent(std::size_t size) {
  const std::lock_guard lock(torrents_mutex_);
  return torrents_.emplace_back(ledger, size);
}

void Round::draw_options() {
  options_.growth = random_.pick({Growth::queue_first, Growth::threads_first});
  options_.when_full =
      roomy_ ? random_.pick({WhenFull::block, WhenFull::caller_runs})
             : random_.pick({WhenFull::block, WhenFull::block, WhenFull::reject,
                             WhenFull::caller_runs, WhenFull::discard, WhenFull::discard_oldest});
  options_.prestart = random_.one_in(3);
  options_.metrics = random_.one_in(4);
  if (random_.one_in(roomy_ ? 16 : 3)) options_.queue = std::make_shared<PriorityQueue>();

  const PoolLimits limits = draw_limits(random_);
  options_.core_threads = limits.core_threads;
  options_.max_threads = limits.max_threads;
  options_.queue_capacity = *limits.queue_capacity;
  options_.keep_alive = *limits.keep_alive;
  options_.core_timeout = *limits.core_timeout;
}

void Round::draw_callbacks() {
  options_.on_error = [this](const std::exception_ptr& error) {
    try {
      std::rethrow_exception(error);
    } catch (const TaskError& thrown) {
      thrown.record->errors_seen.add();
    } catch (const Sabotage&) {
      ledger.hook_errors_reported.add();
    } catch (const TimedOut&) {  // of a future that was dropped
    } catch (const Rejected&) {
      expect(ledger.shutdowns + ledger.failed_thread_starts > 0, "a running pool refuses no step");
    } catch (...) {
      fail("on_error gets only what was thrown");
    }
  };
  if (random_.one_in(roomy_ ? 16 : 3)) {
    options_.decorator = [this](Task task) {
      if (sabotages(200)) throw Sabotage();
      return decorated(std::move(task));
    };
  }
  if (!roomy_ && random_.one_in(8)) {
    options_.on_rejected = [this](Task task, ThreadPool&) { handle_refusal(std::move(task)); };
  }
  if (!roomy_ && random_.one_in(3)) {
    options_.thread_factory = [this](std::function<void()> body) {
      if (!sabotages(3)) return std::thread(std::move(body));
      ledger.failed_thread_starts.add();
      if (sabotages(2)) throw Sabotage();
      return std::thread();
    };
  }
}

void Round::draw_hooks() {
  const auto count_and_perhaps_throw = [this](Count& count) {
    count.add();
    if (!sabotages(100)) return;
    ledger.hook_errors_thrown.add();
    throw Sabotage();
  };
  if (random_.one_in(3)) {
    options_.before_task = [this] { ledger.tasks_begun.add(); };
    options_.after_task = [=, this](const std::exception_ptr&) {
      count_and_perhaps_throw(ledger.tasks_ended);
    };
  }
  options_.on_thread_start = [=, this] { count_and_perhaps_throw(ledger.threads_begun); };
  options_.on_thread_stop = [=, this] { count_and_perhaps_throw(ledger.threads_ended); };
  options_.on_terminated = [this] { ++terminations_; };
}

void Round::handle_refusal(Task task) {
  ledger.refused.add();
  // A second submission would rightly be decorated a second time.
  if (!options_.decorator && sabotages(2)) {
    ledger.submitted.add();
    if (pool_->try_execute_for(50us, std::move(task))) return;
    ledger.refused.add();
  }
  // NOLINTNEXTLINE(bugprone-use-after-move): a task that is turned down is not moved from
  take_back(std::move(task), /*runs=*/sabotages(2));
}

bool Round::sabotages(std::size_t one_in) {
  constexpr auto relaxed = std::memory_order_relaxed;
  return !calm_.load(relaxed) && Random(sabotage_seed_.fetch_add(1, relaxed)).one_in(one_in);
}

void Round::add(std::size_t weight, const Operation& operation) {
  operations_.insert(operations_.end(), weight, operation);
}

void Round::play() {
  {
    std::vector<std::jthread> actors(1 + random_.below(5));
    for (std::jthread& actor : actors) actor = std::jthread(&Round::act, this, random_.split());
  }
  operations_.clear();
  calm_ = true;
  if (pool_->state() == RunState::running && random_.one_in(2)) check_exact_bounds();
  end();
  expect(terminations_ == 1, "on_terminated runs once");
  ledger.audit();
}

void Round::act(Random random) {
  Actor actor{*this, random};
  for (std::size_t steps = actor.random.below(400); steps > 0; --steps) {
    std::optional<ContextLocal<std::uint64_t>::Scope> scope;
    if (actor.random.one_in(4)) scope.emplace(context.set(actor.random.next()));
    operations_[actor.random.below(operations_.size())](actor);
  }
  // Some rounds end with work still queued.
  if (actor.random.one_in(2)) return;
  while (!actor.tickets.empty()) collect(take_ticket(actor));
}

// Any slip in the pool's accounts during the round shows here, as a place too many or too few.
void Round::check_exact_bounds() {
  pool_->wait_idle();
  expect(pool_->stats().active + pool_->stats().queued == 0, "wait_idle leaves nothing to do");
  const std::size_t threads = 1 + random_.below(4);
  const std::size_t capacity = random_.below(4);
  pool_->resize({random_.below(threads + 1), threads, capacity});
  await([&] { return pool_->stats().threads <= threads; });

  Count started;
  std::latch open(1);
  const auto blocker = [&] {
    started.add();
    open.wait();
  };
  std::size_t admitted = 0;
  while (admitted <= threads + capacity && pool_->try_execute(blocker)) ++admitted;
  expect(admitted == threads + capacity, "a pool admits exactly its threads plus its capacity");
  ledger.submitted.add(admitted + 1);
  await([&] { return started == threads; });
  open.count_down();
  pool_->wait_idle();
}

void Round::end() {
  ledger.shutdowns.add();
  switch (random_.below(4)) {
    case 0:
      pool_->shutdown();
      break;
    case 1:
      stop_and_take_back(*this, /*runs=*/random_.one_in(2));
      break;
    case 2:
      pool_->close();
      break;
    default:
      pool_->wait_idle();  // no other task may be left to use it
      if (!pool_->try_execute([this] { pool_.reset(); })) pool_.reset();
      await([this] { return terminations_ > 0; });
      return torrents_.clear();
  }
  expect(pool_->await_termination(Duration::never()), "a pool that is shut down terminates");
  const PoolStats stats = pool_->stats();
  pool_.reset();
  torrents_.clear();
  ledger.audit(stats);
}

}  // namespace crewpool::stress
