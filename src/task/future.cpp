#include <crewpool/task/future.hpp>

#include <future>

namespace crewpool::detail {

void throw_no_state() { throw std::future_error(std::future_errc::no_state); }

std::exception_ptr take_error(FutureState& state) noexcept {
  try {
    state.consume();
  } catch (...) {
    return std::current_exception();
  }
  return nullptr;
}

}  // namespace crewpool::detail
