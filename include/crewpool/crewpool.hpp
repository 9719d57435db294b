#pragma once

// The whole of the crewpool::crewpool target.

#include <crewpool/pool/priority_queue.hpp>
#include <crewpool/pool/thread_pool.hpp>
#include <crewpool/schedule/delay_queue.hpp>
#include <crewpool/schedule/scheduler.hpp>
#include <crewpool/task/context.hpp>
