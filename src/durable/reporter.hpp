// Passes errors to JobsOptions::on_error, and keeps an outage from flooding it.
#pragma once

#include <crewpool/durable/jobs.hpp>

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "durable/time.hpp"

namespace crewpool::durable::detail {

// Thread-safe.
class Reporter {
 public:
  using OnError = std::function<void(std::exception_ptr)>;

  Reporter(OnError on_error, ThreadPool& callbacks)
      : on_error_(std::make_shared<const OnError>(std::move(on_error))), callbacks_(callbacks) {}

  // Calls `on_error` on this thread.
  void report(const std::exception_ptr& error) const noexcept;
  // These call it on `callbacks`, for threads that must not run user code.
  void job_failed(const std::string& message) const;
  void store_failed(const StoreError& error);
  void pool_failed(const std::exception_ptr& error);

  std::uint64_t store_errors() const;

 private:
  // The failures of one source, which come again and again while it is down.
  struct Failures {
    std::uint64_t count = 0;
    Steady::time_point last;
    Steady::time_point last_reported;
  };

  bool is_news(Failures& failures);
  template <class Error>
  void report_later(std::string message) const;

  // Shared with the calls that wait, since a replica that ends on `callbacks` does not wait for
  // them.
  const std::shared_ptr<const OnError> on_error_;
  ThreadPool& callbacks_;

  mutable std::mutex mutex_;  // guards the rest
  Failures of_store_;
  Failures of_pool_;
};

}  // namespace crewpool::durable::detail
