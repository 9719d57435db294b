// Checks of what users pass in. Each throws std::invalid_argument.
#pragma once

#include <crewpool/durable/job.hpp>

#include <string_view>

#include "durable/backend.hpp"

namespace crewpool::durable::detail {

void require(bool holds, std::string_view complaint);
void check_name(std::string_view name);
void check_priority(int priority);
void check_job(const NewJob& job);

// Takes a job that check_job() has passed.
Insertion to_insertion(NewJob&& job);

}  // namespace crewpool::durable::detail
