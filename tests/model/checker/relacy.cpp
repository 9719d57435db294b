#include "checker/relacy.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "checker/report.hpp"

// Last, because of its macros.
#include <relacy/relacy.hpp>

namespace model::relacy {

struct History {
  rl::atomic_data_impl<most_threads> stores;
  std::array<std::uint64_t, rl::atomic_history_size> values;
};

namespace {

using Thread = rl::thread_info_base;

void (*begin_execution)();
void (*run_thread)(unsigned);
std::array<Thread*, most_threads> threads;
std::array<History, 16384> histories;
std::size_t histories_used;

Thread& self() { return *rl::ctx().threadx_; }

void park() {
  rl::ctx().park_current_thread(false, false, false, {});
  self().last_yield_ = 0;  // or Relacy takes the switch for a yield, after which no load is stale
}

void unpark(unsigned thread) {
  rl::ctx().unpark_thread(static_cast<rl::thread_id_t>(thread), false, {});
}

// All threads but one are parked, so the choice of who runs is the caller's. Relacy's own choice is
// uniform at every step, which almost never holds a thread up for the length of a pool operation.
struct Execution : rl::test_suite<Execution, most_threads> {
  unsigned arrived = 0;
  bool over = false;

  void thread(unsigned index) {
    threads[index] = &self();
    if (++arrived < most_threads) {
      park();
    } else {
      histories_used = 0;
      begin_execution();
      if (index != 0) switch_to(0);
    }
    if (!over) run_thread(index);
    if (std::exchange(over, true)) return;
    for (unsigned other = 0; other < most_threads; ++other) {
      if (other != index) unpark(other);
    }
  }
};

auto& latest_store(History& history) {
  return history.stores.history_[history.stores.current_index_ % history.values.size()];
}

// One of Relacy's functions for each std::memory_order, in the order of their values.
template <class... Args>
using ByOrder = std::array<unsigned (Thread::*)(rl::atomic_data*, Args...), 6>;

template <class... Args>
std::uint64_t& apply(const ByOrder<Args&...>& functions, History& history, std::memory_order order,
                     Args&... args) {
  const auto function = functions[static_cast<std::size_t>(order)];
  return history.values[(self().*function)(&history.stores, args...)];
}

}  // namespace

void simulate(std::uint64_t executions, void (*begin)(), void (*thread)(unsigned)) {
  begin_execution = begin;
  run_thread = thread;
  std::ostream nowhere(nullptr);
  rl::test_params params;
  params.iteration_count = executions;
  params.progress_stream = &nowhere;
  if (rl::run_test<Execution, rl::random_scheduler<most_threads>>(params, nowhere, false) !=
      rl::test_result_success) {
    fail(rl::test_result_str(params.test_result));
  }
}

void switch_to(unsigned thread) {
  unpark(thread);
  park();
}

const std::size_t* clock() { return self().acq_rel_order_; }

Moment last_operation() {
  return {static_cast<unsigned>(self().index_), self().own_acq_rel_order_};
}

bool has_happened(Moment moment) { return clock()[moment.thread] >= moment.time; }

void order(unsigned earlier, unsigned later) {
  rl::sync_var<most_threads> link;
  link.release(threads[earlier]);
  link.acquire(threads[later]);
}

History* begin_history(std::uint64_t value) {
  if (histories_used == histories.size()) fail("the scenario uses too many atomics");
  History& history = histories[histories_used++];
  std::construct_at(&history.stores);
  const unsigned first = self().atomic_init(&history.stores);
  std::ranges::fill(history.stores.history_[first].first_seen_order_, ~rl::timestamp_t{0});
  history.values[first] = value;
  return &history;
}

std::uint64_t load(History& history, std::memory_order order) {
  return apply({&Thread::atomic_load_relaxed, nullptr, &Thread::atomic_load_acquire, nullptr,
                nullptr, &Thread::atomic_load_seq_cst},
               history, order);
}

std::uint64_t load_latest(History& history, std::memory_order order) {
  return apply({&Thread::atomic_load_relaxed_rmw, nullptr, &Thread::atomic_load_acquire_rmw,
                nullptr, nullptr, &Thread::atomic_load_seq_cst_rmw},
               history, order);
}

void store(History& history, std::uint64_t value, std::memory_order order) {
  // Relacy lets a thread's own later stores continue its release sequence. C++20 does not.
  auto& previous = latest_store(history);
  const rl::thread_id_t author = std::exchange(previous.thread_id_, -1);
  apply({&Thread::atomic_store_relaxed, nullptr, nullptr, &Thread::atomic_store_release, nullptr,
         &Thread::atomic_store_seq_cst},
        history, order) = value;
  previous.thread_id_ = author;
}

void replace(History& history, std::uint64_t value, std::memory_order order) {
  bool unseen = false;
  apply<bool>(
      {&Thread::atomic_rmw_relaxed, nullptr, &Thread::atomic_rmw_acquire,
       &Thread::atomic_rmw_release, &Thread::atomic_rmw_acq_rel, &Thread::atomic_rmw_seq_cst},
      history, order, unseen) = value;
}

void mark_latest_seen(History& history, Moment load) {
  latest_store(history).first_seen_order_[load.thread] = load.time;
}

}  // namespace model::relacy
