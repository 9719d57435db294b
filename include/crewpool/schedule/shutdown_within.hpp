#pragma once

#include <crewpool/pool/thread_pool.hpp>
#include <crewpool/schedule/scheduler.hpp>

#include <array>
#include <concepts>
#include <functional>
#include <span>
#include <variant>

namespace crewpool {

/// What shutdown_within() can end: a ThreadPool, a Scheduler, or anything that ends as they do,
/// such as durable::Jobs. If it has a `crewpool_abandon() noexcept`, that is called when the budget
/// has run out, and its destructor should then not block.
template <class T>
concept Stoppable = requires(T& part, Duration timeout) {
  part.shutdown();
  part.shutdown_now();
  { part.await_termination(timeout) } -> std::same_as<bool>;
};

namespace detail {

struct OtherPart {
  std::function<void()> shutdown;
  std::function<void()> shutdown_now;
  std::function<bool(Duration)> await_termination;
  std::function<void()> abandon;
};
using ShutdownPart = std::variant<ThreadPool*, Scheduler*, OtherPart>;

template <Stoppable T>
ShutdownPart shutdown_part(T& part) {
  if constexpr (std::derived_from<T, ThreadPool> || std::derived_from<T, Scheduler>) {
    return &part;
  } else {
    return OtherPart{[&part] { part.shutdown(); },
                     [&part] { static_cast<void>(part.shutdown_now()); },
                     [&part](Duration timeout) { return part.await_termination(timeout); },
                     [&] {
                       if constexpr (requires { part.crewpool_abandon(); }) part.crewpool_abandon();
                     }};
  }
}

CREWPOOL_API bool shut_down_together(Duration budget, std::span<const ShutdownPart> parts);

}  // namespace detail

/// Ends pools and schedulers together, in any order, within `budget` of real time.
///
/// They refuse outside work at once, but take any from each other's tasks until all are done. Jobs
/// that repeat or are not due are cancelled; sleeps that end in time are not. With a tenth of the
/// budget left, it cancels whatever remains and asks running bodies to stop.
///
/// False if a body is still running at the end. The destructors then do not wait for it, so leave
/// by std::quick_exit. Throws std::logic_error, and changes nothing, on a thread of one of the
/// parts.
template <Stoppable... Parts>
bool shutdown_within(Duration budget, Parts&... parts) {
  return detail::shut_down_together(
      budget, std::array<detail::ShutdownPart, sizeof...(Parts)>{detail::shutdown_part(parts)...});
}

}  // namespace crewpool
