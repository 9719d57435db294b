#pragma once

// The task that parallel_map() makes of each element.

#include <crewpool/platform/cpus.hpp>
#include <crewpool/pool/thread_pool.hpp>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <ranges>
#include <type_traits>
#include <utility>

namespace crewpool::detail {

inline std::size_t default_window(const ThreadPool& pool) {
  const PoolLimits limits = pool.limits();
  if (limits.max_threads == limits.core_threads) return 4 * *limits.max_threads;
  return 4 * std::min(*limits.max_threads, std::max(*limits.core_threads, available_cpus()));
}

// A container's elements stay where they are. What any other range yields may be gone by its next
// step, so the task gets its own.
template <class R>
concept KeepsItsElements =
    std::ranges::forward_range<R> && std::is_lvalue_reference_v<std::ranges::range_reference_t<R>>;

template <class R>
using MapArgument = std::conditional_t<KeepsItsElements<R>, std::ranges::range_reference_t<R>,
                                       std::ranges::range_value_t<R>>;

// Calls `f` with one element, and with a stop token if it takes one.
template <class F, class Argument>
struct MapCall {
  static constexpr bool takes_token = TakesStopToken<const F, Argument>;

  decltype(auto) operator()()
    requires(!takes_token)
  {
    return std::invoke(f, std::forward<Argument>(element));
  }
  decltype(auto) operator()(const std::stop_token& stop)
    requires takes_token
  {
    return std::invoke(f, std::forward<Argument>(element), std::stop_token(stop));
  }

  const F& f;
  Argument element;
};

// A result that refers into the task's own element is copied out of it.
template <class Call, class Result = ResultOf<Call>>
struct Copying : Call {
  template <class... Token>
    requires std::invocable<Call&, Token...>
  std::remove_cvref_t<Result> operator()(Token... stop) {
    return Call::operator()(std::move(stop)...);
  }
};

template <class R, class F, class Call = MapCall<F, MapArgument<R>>>
using MapTask = std::conditional_t<KeepsItsElements<R> || !std::is_reference_v<ResultOf<Call>>,
                                   Call, Copying<Call>>;

}  // namespace crewpool::detail
