#pragma once

#include <crewpool/future/detail/input.hpp>
#include <crewpool/future/detail/job.hpp>
#include <crewpool/future/detail/pending.hpp>
#include <crewpool/platform/export.hpp>

#include <cstdint>

namespace crewpool::detail {

// The part of a job whose body returns a future. The job takes that future's result, and until then
// keeps its captures and its place on a serial executor.
class CREWPOOL_API AsyncBody final : Listener {
 public:
  // A continuation that has returned needs its captures only if it is a coroutine. Without them it
  // can forward: its listener turns to the future that it returned, and it is gone. So a loop of
  // continuations takes constant memory.
  enum class Captures : std::uint8_t { keep, keep_for_coroutine };
  using Call = Ref<FutureState> (*)(Job&);

  // Takes over a reference.
  void run(Job& job, CurrentTask& task, Call call, Captures captures) noexcept;

  Input& future() noexcept { return future_; }

 private:
  Ref<FutureState> call_in_place(Call call);
  void follow(Ref<FutureState> future, Input::Mode mode) noexcept;
  void notify() noexcept override;
  void release_place() noexcept;
  void end(Result&& result) noexcept;

  bool has_captures_ = true;
  bool holds_place_ = false;
  bool has_result_ = false;
  Job* job_ = nullptr;
  Input future_;
  Ref<ExecutorHooks> executor_;
  Pending on_executor_;
  Pending elsewhere_;  // in the set that Job::on_async() named
};

}  // namespace crewpool::detail
