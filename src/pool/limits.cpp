#include "pool/limits.hpp"

#include <crewpool/platform/cpus.hpp>

#include <algorithm>
#include <string>

#include "platform/os.hpp"
#include "pool/queue_words.hpp"
#include "task/error_sink.hpp"
#include "task/require.hpp"

namespace crewpool::detail {
namespace {

using std::to_string;

static_assert(thread_limit <= Head::most_idle);

Limits checked(const PoolLimits& limits, Growth growth) {
  const std::size_t core = *limits.core_threads;
  const std::size_t max = *limits.max_threads;
  const std::size_t capacity = *limits.queue_capacity;
  const Duration keep_alive = *limits.keep_alive;

  const std::string too_many = "the limit is " + to_string(thread_limit);
  if (core > thread_limit) throw_invalid("core_threads", to_string(core), too_many);
  if (max > thread_limit && max != unbounded)
    throw_invalid("max_threads", to_string(max), too_many);
  if (max == 0) throw_invalid("max_threads", "0", "a pool needs at least 1 thread");
  if (max < core)
    throw_invalid("max_threads", to_string(max), "core_threads is " + to_string(core));
  if (growth == Growth::queue_first && capacity == unbounded &&
      max > std::max<std::size_t>(core, 1)) {
    throw_invalid("max_threads", to_string(max),
                  "an unbounded queue_capacity never fills, so the pool would never grow past "
                  "core_threads; use Growth::threads_first, or bound the queue");
  }
  if (keep_alive < Duration::zero()) {
    throw_invalid("keep_alive", to_text(keep_alive), "it cannot be negative");
  }
  if (keep_alive == Duration::zero() && *limits.core_timeout) {
    throw_invalid("keep_alive", "0", "core_timeout needs it positive");
  }
  return {.core = static_cast<std::int64_t>(core),
          .max = static_cast<std::int64_t>(std::min(max, thread_limit)),
          .capacity = static_cast<std::int64_t>(std::min<std::uint64_t>(capacity, INT64_MAX / 2)),
          .keep_alive = keep_alive,
          .core_timeout = *limits.core_timeout,
          .as_given = limits};
}

void check_the_rest(const PoolOptions& options) {
  if (options.name.contains('\0')) {
    throw_invalid("name", in_quotes(options.name), "it cannot hold a null character");
  }
  if (options.growth != Growth::queue_first && options.growth != Growth::threads_first) {
    throw_invalid("growth", to_string(static_cast<int>(options.growth)), "that is no Growth");
  }
  if (options.when_full < WhenFull::block || options.when_full > WhenFull::discard_oldest) {
    throw_invalid("when_full", to_string(static_cast<int>(options.when_full)),
                  "that is no WhenFull");
  }
  if (options.stack_size == 0) return;
  const auto bad_stack = [&](const std::string& rule) {
    throw_invalid("stack_size", to_string(options.stack_size), rule);
  };
  if (options.thread_factory)
    bad_stack("thread_factory starts the threads, and sizes their stacks");
  if (os::smallest_stack() == SIZE_MAX) bad_stack("this platform needs a thread_factory for that");
  if (options.stack_size < os::smallest_stack()) {
    bad_stack("the least is " + to_string(os::smallest_stack()));
  }
}

}  // namespace

Limits Limits::from(const PoolOptions& options) {
  check_the_rest(options);
  const std::size_t core =
      options.core_threads ? *options.core_threads
                           : std::min(available_cpus(), options.max_threads.value_or(unbounded));
  return checked({core, options.max_threads.value_or(std::max<std::size_t>(core, 1)),
                  options.queue_capacity, options.keep_alive, options.core_timeout},
                 options.growth);
}

Limits Limits::changed_by(const PoolLimits& changes, Growth growth) const {
  const auto merged = [&](auto field) { return (changes.*field).value_or(*(as_given.*field)); };
  return checked({merged(&PoolLimits::core_threads), merged(&PoolLimits::max_threads),
                  merged(&PoolLimits::queue_capacity), merged(&PoolLimits::keep_alive),
                  merged(&PoolLimits::core_timeout)},
                 growth);
}

}  // namespace crewpool::detail
