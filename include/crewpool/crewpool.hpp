#pragma once

// The whole of the crewpool::crewpool target.

#include <crewpool/platform/hide_macros.hpp>

#include <crewpool/flow/channel.hpp>
#include <crewpool/flow/limited_executor.hpp>
#include <crewpool/flow/parallel_map.hpp>
#include <crewpool/flow/rate_limiter.hpp>
#include <crewpool/flow/retry.hpp>
#include <crewpool/flow/semaphore.hpp>
#include <crewpool/flow/serial_executor.hpp>
#include <crewpool/future/completion_queue.hpp>
#include <crewpool/future/continuation.hpp>
#include <crewpool/future/coroutine.hpp>
#include <crewpool/future/promise.hpp>
#include <crewpool/future/shield.hpp>
#include <crewpool/future/task_group.hpp>
#include <crewpool/future/when_all.hpp>
#include <crewpool/future/when_any.hpp>
#include <crewpool/observe/format.hpp>
#include <crewpool/observe/probe.hpp>
#include <crewpool/observe/watchdog.hpp>
#include <crewpool/pool/invoke.hpp>
#include <crewpool/pool/parallel_for.hpp>
#include <crewpool/pool/parallel_invoke.hpp>
#include <crewpool/pool/parallel_reduce.hpp>
#include <crewpool/pool/parallel_sort.hpp>
#include <crewpool/pool/priority_queue.hpp>
#include <crewpool/pool/thread_pool.hpp>
#include <crewpool/schedule/delay_queue.hpp>
#include <crewpool/schedule/scheduler.hpp>
#include <crewpool/schedule/shutdown_within.hpp>
#include <crewpool/schedule/sleep.hpp>
#include <crewpool/schedule/timeout.hpp>
#include <crewpool/task/context.hpp>
#include <crewpool/version.hpp>

#include <crewpool/platform/restore_macros.hpp>
