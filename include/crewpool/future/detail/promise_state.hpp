#pragma once

// The states behind Promise and ready_future().

#include <crewpool/future/detail/current_task.hpp>
#include <crewpool/future/future.hpp>
#include <crewpool/platform/export.hpp>

#include <exception>
#include <stop_token>

namespace crewpool::detail {

[[noreturn]] CREWPOOL_API void throw_null_exception();
[[noreturn]] CREWPOOL_API void throw_future_taken();

class CREWPOOL_API PromiseState : public FutureState {
 public:
  bool fail(std::exception_ptr error) noexcept;
  void break_promise() noexcept;
  std::stop_token stop_token() const noexcept { return stop_.get_token(); }

 protected:
  // For the caller whose start() succeeded. True if this call settled the future.
  bool fulfil(Result result) noexcept;

 private:
  void on_stop(StateWord /*before*/) noexcept override { stop_.request_stop(); }
  bool reports_late_failure() const noexcept override { return false; }

  std::stop_source stop_;
};

template <class T>
class PromiseStateOf final : public Holding<T, PromiseState> {
 public:
  PromiseStateOf() = default;

  // The first caller settles it, with what `produce` returns or throws.
  template <class Produce>
  bool settle_with(Produce produce) noexcept {
    if (!this->start()) return false;

    const TaskScope storing(this);
    return this->fulfil(this->store_result_of(produce));
  }
};

template <class T>
struct ReadyState final : Holding<T> {
  template <class Produce>
  static Future<T> make(Produce produce) {
    auto* state = new ReadyState;
    state->finish(state->store_result_of(produce));
    return Future<T>(Ref<FutureState>(state));
  }

  ReadyState() : Holding<T>(Stage::running) {}
};

}  // namespace crewpool::detail
