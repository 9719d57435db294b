#pragma once

// The part of a job that knows the type of its body.

#include <crewpool/future/detail/async_body.hpp>
#include <crewpool/future/detail/holding.hpp>
#include <crewpool/future/detail/job.hpp>
#include <crewpool/future/future.hpp>

#include <memory>
#include <optional>
#include <ranges>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace crewpool::detail {

struct Nothing {};

// The value of the future for a body that returns R. An rvalue reference would refer to an argument
// or a capture, which are gone by then.
template <class R>
struct ValueFrom : std::conditional<std::is_rvalue_reference_v<R>, std::remove_cvref_t<R>, R> {};
template <IsFuture R>
struct ValueFrom<R> : std::type_identity<ValueOf<R>> {};

template <class F>
using BodyValue = ValueFrom<ResultOf<std::decay_t<F>>>::type;

// A body with its own stop token, if it takes one.
template <class F, class... Args>
class Body {
 public:
  using Returned = CallResult<Calls::once, F, Args...>;
  static constexpr bool takes_token = TakesStopToken<F, Args...>;

  static_assert(
      std::is_empty_v<F> || !std::is_class_v<F> || !requires {
        requires std::ranges::view<Returned>;
        typename Returned::promise_type;
      }, "a generator would outlive this body's captures: return a container instead");

  template <class G>
  Body(std::in_place_t, G&& function) : function_(std::forward<G>(function)) {}
  ~Body() {}  // NOLINT(modernize-use-equals-default): drop() ends the function's life

  Returned operator()(Args&&... args) {
    if constexpr (takes_token) {
      stop_.from_pool.emplace(ambient_stop_token(), RequestStop{&stop_.source});
      return invoke_body<Calls::once>(function_, std::forward<Args>(args)...,
                                      stop_.source.get_token());
    } else {
      return invoke_body<Calls::once>(function_, std::forward<Args>(args)...);
    }
  }

  void drop() noexcept {
    if constexpr (takes_token) stop_.from_pool.reset();
    function_.~F();
  }

  void request_stop() noexcept {
    if constexpr (takes_token) stop_.source.request_stop();
  }

 private:
  struct RequestStop {
    // On a copy, since a callback may end the body, and its job with it.
    void operator()() const noexcept { std::stop_source(*source).request_stop(); }
    std::stop_source* source;
  };
  struct Stop {
    std::stop_source source;
    std::optional<std::stop_callback<RequestStop>> from_pool;
  };

  // First: if its allocation failed later, nothing would destroy the function.
  [[no_unique_address]] std::conditional_t<takes_token, Stop, Nothing> stop_;
  union {
    F function_;  // NOLINT(readability-identifier-naming): private, through the union
  };
};

// A job that settles with a T, by calling `Self::call()`, which calls the body.
template <class Self, class T, class Base, class TheBody>
class BodyJob : public Holding<T, Base> {
 protected:
  template <class G, class... Args>
  BodyJob(std::in_place_t tag, G&& function, Args&&... base)
      : Holding<T, Base>(std::forward<Args>(base)...), body_(tag, std::forward<G>(function)) {
    if constexpr (TheBody::takes_token) this->leave_stopping_to_body();
  }

  void drop_body() noexcept override { body_.drop(); }

  TheBody body_;

 private:
  static constexpr bool is_async = IsFuture<typename TheBody::Returned>;

  void perform(CurrentTask& task) noexcept final {
    if constexpr (is_async) {
      constexpr auto call = [](Job& job) {
        auto future = static_cast<Self&>(job).call();
        return FutureAccess::take_state(future);
      };
      async_.run(*this, task, call, Self::captures);
    } else {
      Self& self = static_cast<Self&>(*this);
      task.cancellable = true;
      Result result = this->store_result_of([&]() -> T { return self.call(); });
      task.cancellable = false;
      self.drop_body();
      self.on_result(result);
      note_ending(*this, result.outcome());
      self.end(std::move(result));
    }
  }

  void request_stop() noexcept final { body_.request_stop(); }

  Result relay(FutureState& source) noexcept override {
    if constexpr (is_async || Self::passes_values_on) return this->store_result_from(source);
    return source.take_result();
  }

  void list_inputs(FutureState::Inputs& inputs) final {
    Base::list_inputs(inputs);
    if constexpr (is_async) async_.future().list(*this, inputs);
  }

  Ref<FutureState> input_to_cancel() noexcept final {
    if constexpr (is_async) {
      if (auto future = async_.future().get_if_cancellable()) return future;
    }
    return Base::input_to_cancel();
  }

  Ref<FutureState> take_successor() noexcept final {
    if constexpr (is_async) return async_.future().take();
    return {};
  }

  [[no_unique_address]] std::conditional_t<is_async, AsyncBody, Nothing> async_;
};

// A job that calls a function once.
template <class F, class Base = QueuedJob>
class CallJob final : public BodyJob<CallJob<F, Base>, BodyValue<F>, Base, Body<F>> {
 public:
  static constexpr auto captures = AsyncBody::Captures::keep;
  static constexpr bool passes_values_on = false;

  template <class G, class... Args>
  CallJob(std::in_place_t tag, G&& function, Args&&... base)
      : CallJob::BodyJob(tag, std::forward<G>(function), std::forward<Args>(base)...) {}

  decltype(auto) call() { return this->body_(); }
  using CallJob::BodyJob::drop_body;
};

// Points `future` at a new job for `body`, and returns the task that runs it.
template <class Base = QueuedJob, class F, class T, class... Args>
Task make_job(F&& body, Future<T>& future, Args&&... base) {
  Job* job = new CallJob<std::decay_t<F>, Base>(std::in_place, std::forward<F>(body),
                                                std::forward<Args>(base)...);
  future = Future<T>(Ref<FutureState>(job));
  return JobRef(*job, JobRef::Role::unshared);
}

// Takes CurrentTask::async_result, which is for the first async body that is called.
CREWPOOL_API Ref<FutureState>* take_async_result() noexcept;

// What a Task holds for an async body. Each call becomes a job whose future nobody reads, and which
// shares the captures, since the Task may be gone before it ends.
template <class F, Calls How>
class AsyncCall : BytewiseMovable {
 public:
  template <class G>
  AsyncCall(std::in_place_t, G&& body) : body_(std::make_shared<F>(std::forward<G>(body))) {}

  void operator()() {
    if (Ref<FutureState>* result = take_async_result()) {
      auto future = detail::call<How>(*body_);
      *result = FutureAccess::take_state(future);
      return;
    }
    auto body = How == Calls::once ? std::move(body_) : body_;
    Future<ValueOf<CallResult<How, F>>> unread;
    if constexpr (TakesStopToken<F>) {
      make_job([body = std::move(body)](
                   std::stop_token stop) { return invoke_body<How>(*body, std::move(stop)); },
               unread)();
    } else {
      make_job([body = std::move(body)] { return invoke_body<How>(*body); }, unread)();
    }
  }

 private:
  std::shared_ptr<F> body_;
};

}  // namespace crewpool::detail
