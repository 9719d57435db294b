#pragma once

#include <crewpool/task/context.hpp>

#include <exception>
#include <string>

namespace service {

/// The request being served. It follows the request into every task that it submits.
inline crewpool::ContextLocal<std::string> request_id;

/// Sends spdlog to stderr, with the request id in each line. Call it before any thread starts.
void start_logging();

/// Logs an exception's message, escaped. Thread-safe; never throws.
void log_error(const std::exception_ptr& error);

}  // namespace service
