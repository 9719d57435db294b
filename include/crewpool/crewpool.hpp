#pragma once

// The whole of the crewpool::crewpool target.

#include <crewpool/platform/hide_macros.hpp>

#include <crewpool/compose/completion_queue.hpp>
#include <crewpool/compose/continuation.hpp>
#include <crewpool/compose/coroutine_promise.hpp>
#include <crewpool/compose/invoke.hpp>
#include <crewpool/compose/promise.hpp>
#include <crewpool/compose/serial_executor.hpp>
#include <crewpool/compose/task_group.hpp>
#include <crewpool/compose/timeout.hpp>
#include <crewpool/compose/when_all.hpp>
#include <crewpool/compose/when_any.hpp>
#include <crewpool/observe/format.hpp>
#include <crewpool/observe/probe.hpp>
#include <crewpool/observe/watchdog.hpp>
#include <crewpool/pool/parallel_for.hpp>
#include <crewpool/pool/parallel_invoke.hpp>
#include <crewpool/pool/parallel_reduce.hpp>
#include <crewpool/pool/parallel_sort.hpp>
#include <crewpool/pool/priority_queue.hpp>
#include <crewpool/pool/thread_pool.hpp>
#include <crewpool/schedule/delay_queue.hpp>
#include <crewpool/schedule/scheduler.hpp>
#include <crewpool/task/context.hpp>
#include <crewpool/version.hpp>

#include <crewpool/platform/restore_macros.hpp>
