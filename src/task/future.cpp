#include <crewpool/task/future.hpp>

#include <future>

namespace crewpool::detail {

void throw_no_state() { throw std::future_error(std::future_errc::no_state); }

}  // namespace crewpool::detail
