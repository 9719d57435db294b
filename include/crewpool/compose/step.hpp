#pragma once

#include <crewpool/compose/input.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/pool/thread_pool.hpp>

#include <cstdint>

namespace crewpool::detail {

// A job that goes to a pool, as accepted work, once its input has settled. Continuations and the
// resumptions of coroutines are both steps.
class CREWPOOL_API Step : public WithInputs<PoolJob>, private Listener {
 public:
  // Takes over a reference, also when it throws. `input` is taken only if nothing throws.
  void start_after(FutureBase& input, ThreadPool& pool);

 protected:
  Step();
  ~Step() override;

  // The same in three parts, of which only the first throws. With no pool, it runs on the thread
  // that settles the input. With no input, it runs as soon as it is started.
  void dress_for(Pool* pool);
  void aim_at(Ref<FutureState> input, Pool* pool) noexcept;
  void start(Pool* pool) noexcept;

  // Other outcomes are passed on without running it.
  virtual bool runs_after(Outcome input) const noexcept = 0;
  virtual Outcome store_result_from(FutureState& source) noexcept = 0;

  // Its pool is running, but has no thread or memory for it. It is dropped next.
  virtual void on_refusal() noexcept {}

  Ref<FutureState> take_input() noexcept { return input_.take(); }
  // Frees the input's result, unless the listener has yet to look at it.
  void drop_input() noexcept;
  // Its body has returned a future, whose result will be its own. Takes over a reference.
  void finish_with(Ref<FutureState> inner) noexcept;
  void list_inputs(Inputs& inputs, Purpose /*purpose*/) override { input_.add_if_pending(inputs); }

 private:
  enum class Stage : std::uint8_t { waiting, released, forwarding };

  void on_settled() noexcept override;
  Outcome relay(Ref<FutureState> input) noexcept;
  void run_on(Pool* pool) noexcept;

  Ref<Pool> pool_;  // while it waits: the input may outlive the ThreadPool
  Input input_;
  // A step that was cancelled in mid-run counts as running until the work that it began has
  // stopped.
  FutureStack still_running_;
  Atomic<Stage> stage_{Stage::waiting};
};

}  // namespace crewpool::detail
