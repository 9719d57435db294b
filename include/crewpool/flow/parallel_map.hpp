#pragma once

#include <crewpool/flow/detail/map_task.hpp>
#include <crewpool/flow/map_counter.hpp>
#include <crewpool/platform/on_exit.hpp>
#include <crewpool/pool/thread_pool.hpp>

#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <ranges>
#include <type_traits>
#include <utility>

namespace crewpool {

/// How to parallel_map(). A plain value.
struct MapOptions {
  /// The most elements that have been read and whose results have not reached the sink. With 0,
  /// four for each core thread of the pool, or for each CPU if the pool may grow that far.
  std::size_t window = 0;
  /// Where to count, if anywhere.
  const MapCounter* counter = nullptr;
};

/// Calls `f` for each element on the pool, and `sink` with each result on the caller, in input
/// order. It walks the range once, on the caller, and never gets more than the window ahead of the
/// sink.
///
/// At the first exception in input order, or if the calling task is cancelled, it cancels the rest,
/// waits for them, and throws. So `f` may borrow locals. Thread-safe.
template <std::ranges::input_range R, class F, class Sink>
  requires CallableWith<std::reference_wrapper<const F>, detail::MapArgument<R>>
void parallel_map(ThreadPool& pool, R&& range, const F f, Sink sink, MapOptions options = {}) {
  using Call = detail::MapTask<R, F>;
  using Result = detail::BodyValue<Call>;
  const std::size_t window = options.window > 0 ? options.window : detail::default_window(pool);

  detail::MapCounts counts(options.counter, window);
  std::deque<Future<Result>> started;
  const detail::OnExit end_the_rest{[&] {
    // Last first, so that a worker freed by one cancellation does not start the next.
    for (Future<Result>& future : started | std::views::reverse) future.cancel();
    for (Future<Result>& future : started) future.cancel_and_wait();
  }};
  const auto take_oldest = [&]() -> Result {
    counts.set_waiting(options.counter != nullptr && !started.front().done());
    const detail::OnExit afterwards{[&] { counts.set_waiting(false); }};
    return started.front().get();
  };
  const auto deliver_oldest = [&] {
    if constexpr (std::is_void_v<Result>) {
      take_oldest();
      std::invoke(sink);
    } else {
      std::invoke(sink, take_oldest());
    }
    started.pop_front();
    counts.set_elements(started.size());
  };

  // An error of the range or the pool comes after the elements before it.
  std::exception_ptr error;
  const auto succeeds = [&](auto action) {
    try {
      return action();
    } catch (...) {
      error = detail::caught();
      return false;
    }
  };
  auto next = std::ranges::begin(range);
  const auto start_next = [&] {
    if (next == std::ranges::end(range)) return false;
    started.emplace_back();
    const detail::OnExit unless_started{[&] {
      if (!started.back().valid()) started.pop_back();
    }};
    started.back() = pool.submit(Call{detail::MapCall<F, detail::MapArgument<R>>{f, *next}});
    counts.set_elements(started.size());
    return true;
  };
  const auto advance = [&] {
    static_cast<void>(++next);
    return true;
  };
  while (succeeds(start_next)) {
    // The next element may be long in coming, so what is ready goes first.
    while (started.size() == window || (!started.empty() && started.front().done())) {
      deliver_oldest();
    }
    detail::deliver_cancellation();
    if (!succeeds(advance)) break;
  }
  while (!started.empty()) deliver_oldest();
  if (error) std::rethrow_exception(error);
}

}  // namespace crewpool
