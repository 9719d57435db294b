#include <crewpool/future/promise.hpp>

#include <future>

#include "task/require.hpp"

namespace crewpool {

void detail::throw_null_exception() { throw_invalid("error", "null", "it must hold an exception"); }

void detail::throw_future_taken() {
  throw std::future_error(std::future_errc::future_already_retrieved);
}

bool detail::PromiseState::fulfil(Result result) noexcept {
  retain();
  return finish(std::move(result));
}

bool detail::PromiseState::fail(std::exception_ptr error) noexcept {
  return start() && fulfil(Result::of(std::move(error)));
}

void detail::PromiseState::break_promise() noexcept {
  if (!word().ready()) return;
  Result broken = Result::broken_promise();
  stop(broken);
}

Future<void> ready_future() {
  return detail::ReadyState<void>::make([] {});
}

}  // namespace crewpool
