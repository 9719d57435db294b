#pragma once

// Threads that belong to no pool, for work that has no executor, or whose executor is gone.

#include <crewpool/platform/link.hpp>
#include <crewpool/platform/recycler.hpp>

#include <memory>
#include <new>
#include <utility>

namespace crewpool::detail {

struct SpareWork : Link, Recycled {
  virtual ~SpareWork() = default;
  virtual void run() noexcept = 0;
};

void post_to_spare_threads(std::unique_ptr<SpareWork> work) noexcept;

// Calls `body`, which must not throw, on a spare thread. However long a body takes, it delays the
// next by a fraction of a millisecond. With no memory or no thread to be had, it runs on the
// caller.
template <class F>
void run_on_spare_thread(F body) noexcept {
  struct Call final : SpareWork {
    explicit Call(F& from) : function(std::move(from)) {}
    void run() noexcept override { function(); }
    F function;
  };
  try {
    post_to_spare_threads(std::make_unique<Call>(body));
  } catch (const std::bad_alloc&) {
    body();
  }
}

}  // namespace crewpool::detail
