// The asynchronous instruments of one pool or scheduler.
#pragma once

#include <opentelemetry/metrics/async_instruments.h>
#include <opentelemetry/metrics/meter.h>
#include <opentelemetry/metrics/observer_result.h>

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <utility>

namespace crewpool::detail {

class OtelInstruments {
 public:
  // Called at each collection, on the reader's thread. It gives nothing to leave the point out.
  using Reader = std::function<std::optional<double>()>;

  // Instruments are named `crewpool.<kind>.<name>`, and points have the attribute `<kind>=<label>`.
  OtelInstruments(std::string kind, std::string label)
      : kind_(std::move(kind)), label_(std::move(label)) {}
  OtelInstruments(const OtelInstruments&) = delete;
  OtelInstruments& operator=(const OtelInstruments&) = delete;

  // The SDK holds one lock while it calls or removes a callback, so none is running afterwards.
  ~OtelInstruments() {
    for (Entry& entry : entries_) entry.instrument->RemoveCallback(observe, &entry);
  }

  void gauge(opentelemetry::metrics::Meter& meter, const char* name, const char* unit,
             const char* description, Reader read) {
    add(meter.CreateDoubleObservableGauge(full(name), description, unit), std::move(read));
  }

  void counter(opentelemetry::metrics::Meter& meter, const char* name, const char* unit,
               const char* description, Reader read) {
    add(meter.CreateDoubleObservableCounter(full(name), description, unit), std::move(read));
  }

 private:
  using Instrument = opentelemetry::nostd::shared_ptr<opentelemetry::metrics::ObservableInstrument>;

  struct Entry {
    const OtelInstruments* owner;
    Instrument instrument;
    Reader read;
  };

  std::string full(const char* name) const { return "crewpool." + kind_ + "." + name; }

  void add(Instrument instrument, Reader read) {
    Entry& entry = entries_.emplace_back(this, std::move(instrument), std::move(read));
    entry.instrument->AddCallback(observe, &entry);
  }

  // NOLINTNEXTLINE(performance-unnecessary-value-param): OpenTelemetry chooses the signature
  static void observe(opentelemetry::metrics::ObserverResult result, void* state) {
    namespace nostd = opentelemetry::nostd;
    using Points = nostd::shared_ptr<opentelemetry::metrics::ObserverResultT<double>>;
    const Entry& entry = *static_cast<const Entry*>(state);
    if (const std::optional<double> value = entry.read()) {
      const nostd::string_view label = entry.owner->label_;
      nostd::get<Points>(result)->Observe(*value, {{entry.owner->kind_, label}});
    }
  }

  std::string kind_;
  std::string label_;
  std::list<Entry> entries_;  // the SDK holds their addresses
};

}  // namespace crewpool::detail
