#pragma once

// The part of a job that knows the type of its body.

#include <crewpool/task/holding.hpp>
#include <crewpool/task/job.hpp>

#include <stop_token>
#include <type_traits>
#include <utility>

namespace crewpool::detail {

// A body with its own stop token, if it takes one.
template <class F, class... Args>
class Body {
 public:
  template <class G>
  Body(std::in_place_t, G&& function) : function_(std::forward<G>(function)) {}
  ~Body() {}  // NOLINT(modernize-use-equals-default): drop() ends the function's life

  decltype(auto) operator()(Args&&... args) {
    if constexpr (stoppable) {
      const std::stop_callback pool_stops(ambient_stop_token(), [this] { request_stop(); });
      return function_(std::forward<Args>(args)..., stop_.get_token());
    } else {
      return function_(std::forward<Args>(args)...);
    }
  }

  void drop() noexcept { function_.~F(); }
  void request_stop() noexcept {
    if constexpr (stoppable) stop_.request_stop();
  }

 private:
  static constexpr bool stoppable = std::is_invocable_v<F&, Args..., std::stop_token>;
  struct NoStop {};

  // First: if its allocation failed later, nothing would destroy the function.
  [[no_unique_address]] std::conditional_t<stoppable, std::stop_source, NoStop> stop_;
  union {
    F function_;  // NOLINT(readability-identifier-naming): private, through the union
  };
};

// A job that calls a function once.
template <class F, class Base = PoolJob>
class CallJob final : public Holding<ResultOf<F>, Base> {
 public:
  template <class G, class... Args>
  CallJob(std::in_place_t, G&& function, Args&&... base)
      : Holding<ResultOf<F>, Base>(std::forward<Args>(base)...),
        body_(std::in_place, std::forward<G>(function)) {}

 private:
  void perform() noexcept override {
    const Outcome outcome = this->store_result_of(body_);
    body_.drop();
    this->finish_run(outcome);
  }
  void drop_body() noexcept override { body_.drop(); }
  void request_stop() noexcept override { body_.request_stop(); }

  Body<F> body_;
};

}  // namespace crewpool::detail
