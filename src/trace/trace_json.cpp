// The Trace Event format. The pool is a process and each worker a thread, both named by metadata
// events (M); a task is a complete event (X), and a level a counter (C). Times are in microseconds.

#include <nlohmann/json.hpp>

#include <algorithm>
#include <ostream>
#include <set>

#include "observe/text.hpp"
#include "task/quotes.hpp"
#include "trace/trace_log.hpp"

namespace crewpool::detail {
namespace {

using Json = nlohmann::json;

double microseconds(std::chrono::duration<double, std::micro> span) { return span.count(); }

// The JSON library throws on invalid UTF-8. Older versions of Perfetto refuse a whole trace for one
// DEL, or for one control character that JSON can only write by its number.
std::string readable(std::string_view name) {
  constexpr std::string_view have_escapes = "\b\f\n\r\t";
  std::string text;
  for (const char letter : as_utf8(name)) {
    const bool is_control = static_cast<unsigned char>(letter) < 0x20 || letter == 0x7F;
    const bool is_safe = !is_control || have_escapes.contains(letter);
    text += is_safe ? std::string{letter} : spelled_out(letter);
  }
  return text;
}

// One event at a time, since a tree of them all would be many times the size of the ring.
class JsonWriter {
 public:
  JsonWriter(const TraceLog& log, std::ostream& out)
      : out_(out), pool_(readable(log.pool)), origin_(log.origin) {
    out_ << R"({"displayTimeUnit":"ns","otherData":)"
         << Json{{"dropped_events", log.dropped}}.dump() << R"(,"traceEvents":[)";
    emit({{"ph", "M"}, {"name", "process_name"}, {"args", {{"name", pool_}}}});
  }

  void operator()(const TaskSpan& span) {
    Json args = Json::object();
    if (span.queued_at != never)
      args["queue_wait_us"] = microseconds(span.started - span.queued_at);
    if (span.failed) args["failed"] = true;
    slice(span, std::move(args));
  }

  void operator()(const UnfinishedSpan& span) { slice(span, {{"unfinished", true}}); }

  void operator()(const LevelSample& sample) {
    const auto& [queued, threads, active] = sample.levels;
    counter("queue", sample.time, {{"depth", queued}});
    counter("threads", sample.time, {{"count", threads}, {"active", active}});
  }

  void finish() { out_ << "\n]}\n"; }

 private:
  void slice(const TaskSpan& span, Json args) {
    if (tracks_.insert(span.worker).second) {
      const std::string thread = pool_ + '-' + std::to_string(span.worker);
      emit({{"ph", "M"},
            {"name", "thread_name"},
            {"tid", span.worker},
            {"args", {{"name", thread}}}});
    }
    // Slices of a track may not overlap. One task's end is often the next one's start, and a
    // reader rounds, so each stops a nanosecond short.
    const Instant start = std::max(span.started, origin_);
    const Instant end = std::max(span.ended - Instant::duration(1), start);
    emit({{"ph", "X"},
          {"cat", "task"},
          {"name", span.name.empty() ? "task" : readable(span.name.view())},
          {"tid", span.worker},
          {"ts", microseconds(start - origin_)},
          {"dur", microseconds(end - start)},
          {"args", std::move(args)}});
  }

  void counter(const char* name, Instant time, Json values) {
    emit({{"ph", "C"},
          {"name", name},
          {"ts", microseconds(time - origin_)},
          {"args", std::move(values)}});
  }

  void emit(Json event) {
    event["pid"] = process;
    out_ << std::exchange(separator_, ",\n") << event.dump();
  }

  // No worker has this number: Perfetto would take that thread for the process's main one.
  static constexpr int process = 1'000'000'000;

  std::ostream& out_;
  const std::string pool_;
  const Instant origin_;
  const char* separator_ = "\n";
  std::set<std::uint64_t> tracks_;
};

}  // namespace

void write_json(const TraceLog& log, std::ostream& out) {
  JsonWriter writer(log, out);
  for (const TraceEvent& event : log.events) std::visit(writer, event);
  writer.finish();
}

}  // namespace crewpool::detail
