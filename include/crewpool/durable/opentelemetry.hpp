// Spans that follow durable jobs. Link crewpool::opentelemetry beside the store's target.
#pragma once

#include <crewpool/platform/hide_macros.hpp>

#include <crewpool/durable/jobs.hpp>

#include <opentelemetry/baggage/propagation/baggage_propagator.h>
#include <opentelemetry/context/runtime_context.h>
#include <opentelemetry/trace/propagation/http_trace_context.h>

#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

namespace crewpool::durable {
namespace detail {

// A job's context, as lines of "name: value".
class HeaderLines final : public opentelemetry::context::propagation::TextMapCarrier {
  using Text = opentelemetry::nostd::string_view;

 public:
  explicit HeaderLines(std::string lines = {}) : lines_(std::move(lines)) {}

  Text Get(Text name) const noexcept override {
    const std::string start = std::string(name) + ": ";
    for (const auto each : std::views::split(lines_, '\n')) {
      const std::string_view line(each);
      if (line.starts_with(start)) return {line.data() + start.size(), line.size() - start.size()};
    }
    return "";
  }

  // Baggage that does not fit is left out, since it is no reason to refuse a job.
  void Set(Text name, Text value) noexcept override {
    const std::string line = std::string(name) + ": " + std::string(value) + "\n";
    if (lines_.size() + line.size() <= context_limit) lines_ += line;
  }

  const std::string& lines() const { return lines_; }

 private:
  std::string lines_;
};

}  // namespace detail

/// For JobsOptions::propagator. A handler then runs under the span and the baggage that were active
/// at its job's enqueue, which are stored as the W3C's headers. Thread-safe.
inline Propagator opentelemetry_propagator() {
  using opentelemetry::baggage::propagation::BaggagePropagator;
  using opentelemetry::context::RuntimeContext;
  using opentelemetry::trace::propagation::HttpTraceContext;
  const auto inject = [] {
    detail::HeaderLines headers;
    HttpTraceContext().Inject(headers, RuntimeContext::GetCurrent());
    BaggagePropagator().Inject(headers, RuntimeContext::GetCurrent());
    return headers.lines();
  };
  const auto extract = [](const std::string& stored) -> std::shared_ptr<void> {
    const detail::HeaderLines headers(stored);
    opentelemetry::context::Context context;
    context = HttpTraceContext().Extract(headers, context);
    context = BaggagePropagator().Extract(headers, context);
    return std::shared_ptr<opentelemetry::context::Token>(
        RuntimeContext::Attach(context).release());
  };
  return {inject, extract};
}

}  // namespace crewpool::durable

#include <crewpool/platform/restore_macros.hpp>
