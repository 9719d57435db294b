#include <crewpool/pool/invoke.hpp>

#include "pool/pool.hpp"
#include "task/require.hpp"

namespace crewpool::detail {

bool blocks_when_full(const ThreadPool& pool) { return PoolAccess::pool(pool)->blocks_when_full(); }

Duration time_until(Instant deadline) noexcept {
  if (deadline == never) return Duration::never();
  return deadline == long_ago ? Duration::zero() : Duration(deadline - now());
}

void throw_no_tasks() { throw_invalid("tasks", "empty", "invoke_any needs at least one"); }

void throw_no_success_in_time() { throw TimedOut("crewpool: no task succeeded in time"); }

}  // namespace crewpool::detail
