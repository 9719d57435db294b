#pragma once

#include <crewpool/future/detail/input.hpp>
#include <crewpool/future/detail/job.hpp>
#include <crewpool/future/detail/pending.hpp>
#include <crewpool/future/future.hpp>
#include <crewpool/platform/export.hpp>

#include <cstdint>

namespace crewpool::detail {

// A job that goes to an executor, as accepted work, once its input has settled. Continuations and
// the resumptions of coroutines are both steps. With no executor, it runs where its input settles.
//
// Until then it counts as running, so a stop leaves its body to its listener.
class CREWPOOL_API Step : public ExecutorJob, protected Listener {
 public:
  // Takes over a reference, also when it throws. `input` must be valid, and is left if it throws.
  void start_after(FutureBase& input);

  bool release_input() noexcept override;
  void end(Result&& result) noexcept override;

 protected:
  explicit Step(Ref<ExecutorHooks> executor) noexcept
      : ExecutorJob(std::move(executor), Stage::running, Kind::step) {}

  // start_after() in three parts. Only decorate() throws, and it then finishes the step. A step
  // with no input runs at once.
  void decorate();
  void set_input(Ref<FutureState> input, Input::Mode mode) noexcept;
  void start_waiting() noexcept;

  // Whether the body runs after this outcome of the input. Any other outcome is passed on.
  virtual bool runs_after(Outcome input) const noexcept = 0;

  void notify() noexcept override;
  bool only_queues() const noexcept override;
  void list_inputs(Inputs& inputs) override;
  Ref<FutureState> input_to_cancel() noexcept override { return input_.get_if_cancellable(); }
  bool completes_on(const ExecutorHooks& executor) const noexcept override;

  Input input_;

 private:
  enum class Phase : std::uint8_t { waiting, dispatched, ending };

  void dispatch() noexcept;
  bool follows_this_threads_task() const noexcept;
  void skip() noexcept;

  Atomic<Phase> phase_{Phase::waiting};  // relaxed: the word orders its owners, and others only ask
  bool came_too_late_ = false;           // its executor took no new steps when it was made
  Pending pending_;
};

}  // namespace crewpool::detail
