#include <crewpool/compose/promise.hpp>

#include <future>

#include "task/require.hpp"

namespace crewpool {

void detail::throw_null_exception() { throw_invalid("error", "null", "it must hold an exception"); }

void detail::throw_future_taken() {
  throw std::future_error(std::future_errc::future_already_retrieved);
}

Future<void> ready_future() {
  Promise<void> promise;
  promise.set_value();
  return promise.get_future();
}

}  // namespace crewpool
