#pragma once

#include <crewpool/future/detail/executor_hooks.hpp>
#include <crewpool/platform/override.hpp>

#include <cstddef>
#include <memory>

#include "task/this_thread.hpp"

namespace crewpool::detail {

class Strands;

// The executor that futures and coroutines see for one strand. While an async body holds the strand
// through this very object, the steps that are sent to it go ahead of the waiting tasks.
class StrandHooks : public ExecutorHooks, public Recycled {
 public:
  StrandHooks(std::shared_ptr<Strands> strands, std::size_t key) noexcept
      : strands_(std::move(strands)), key_(key) {}
  virtual ~StrandHooks() = default;

  std::size_t key() const noexcept { return key_; }

  // Relaxed: the caller already has a reference.
  void retain() noexcept final { references_.fetch_add(1, relaxed); }
  void unref() noexcept final {
    if (references_.fetch_sub(1, acq_rel) == 1) delete this;  // pairs with the other owners
  }
  const void* identity() const noexcept final;

  void submit(Task job, const TaskOptions& options) final;
  bool try_submit(LazyTask job, const TaskOptions& options) final;

  void decorate(Job& step) final { pool().decorate(step); }
  bool takes_new_steps() noexcept final { return place_holder() || pool().takes_new_steps(); }
  bool resume(Task& step) noexcept final;
  std::exception_ptr rejection() noexcept final { return pool().rejection(); }
  bool has_ended() const noexcept final { return pool().has_ended(); }
  bool stop_requested() const noexcept final { return pool().stop_requested(); }
  PendingSet* pending() noexcept final { return pool().pending(); }
  std::shared_ptr<const ErrorSink> errors() const noexcept final { return pool().errors(); }

  bool help(Job& job) final;
  bool is_advancing() const noexcept final { return pool().is_advancing(); }
  void list_inputs(FutureState::Inputs& inputs) final;
  bool waits_for(const FutureState* holder) noexcept final;
  void let_overtake(Job& step) noexcept final;

  void release_place() noexcept final;
  Ref<FutureState> place_holder() noexcept final;

 protected:
  const std::shared_ptr<Strands> strands_;
  const std::size_t key_;

 private:
  ExecutorHooks& pool() const noexcept;

  Atomic<std::size_t> references_{1};
};

// This thread's executor while it runs a strand's tasks. It lives on the stack, and allocates hooks
// only for the few tasks that ask to keep them.
class RunningStrand final : public StrandHooks {
 public:
  RunningStrand(std::shared_ptr<Strands> strands, std::size_t key) noexcept
      : StrandHooks(std::move(strands), key) {}

  // Whether a task has taken hold of the strand since the last call.
  bool was_held() noexcept { return std::exchange(was_held_, false); }
  static bool includes(const Strands& strands, std::size_t key) noexcept;

 private:
  Ref<ExecutorHooks> share() override { return Ref<StrandHooks>(new StrandHooks(strands_, key_)); }
  Ref<ExecutorHooks> hold_place(FutureState& holder) override;

  static inline constinit thread_local const RunningStrand* innermost = nullptr;

  bool was_held_ = false;
  const RunningStrand* const outer_ = innermost;
  const Override<const RunningStrand*> as_innermost_{innermost, this};
  const Override<ExecutorHooks*> as_executor_{this_thread.executor, this};
};

}  // namespace crewpool::detail
