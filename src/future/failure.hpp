#pragma once

#include <crewpool/platform/atomic.hpp>

#include <exception>
#include <memory>

#include "task/error_sink.hpp"

namespace crewpool::detail {

// A future's exception, and where it goes if nobody sees it.
struct Failure {
  ~Failure() { report(); }

  void report() noexcept {
    if (seen.exchange(true, relaxed) || awaits_a_step) return;
    sink ? sink->report(error) : ErrorSink{}.report(error);
  }

  std::exception_ptr error;
  std::shared_ptr<const ErrorSink> sink;
  Atomic<bool> seen{false};  // relaxed: the reference count orders readers before the destructor
  bool awaits_a_step = false;
};

}  // namespace crewpool::detail
