#include "durable/cli/report.hpp"

#include <algorithm>
#include <format>
#include <nlohmann/json.hpp>

#include "durable/text.hpp"

namespace crewpool::durable::cli {
namespace {

using Json = nlohmann::ordered_json;

Value value_of(const std::optional<std::string>& bytes) {
  return bytes ? Value(detail::escaped(*bytes)) : Value();
}

Value value_of(const std::optional<WallTime>& time) {
  if (!time) return {};
  return std::format("{:%FT%TZ}", std::chrono::floor<std::chrono::milliseconds>(*time));
}

Json json_of(const Value& value) {
  return std::visit(
      []<class T>(const T& each) {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return Json();
        } else {
          return Json(each);
        }
      },
      value);
}

Json json_of(const Record& record) {
  Json object = Json::object();
  for (const auto& [field, value] : record) object[field] = json_of(value);
  return object;
}

std::string text_of(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  return value.index() == 0 ? "-" : json_of(value).dump();
}

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

std::size_t characters(const std::string& text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

std::string cut_short(std::string text) {
  std::size_t end = 48;
  if (text.size() <= end) return text;
  while (!starts_character(text[end])) --end;
  text.resize(end);
  return text + "...";
}

std::string aligned(const std::vector<std::vector<std::string>>& lines) {
  std::vector<std::size_t> widths(lines.front().size());
  for (const auto& line : lines) {
    for (std::size_t at = 0; at < line.size(); ++at)
      widths[at] = std::max(widths[at], characters(line[at]));
  }
  std::string text;
  for (const auto& line : lines) {
    for (std::size_t at = 0; at + 1 < line.size(); ++at) {
      text.append(line[at]).append(widths[at] - characters(line[at]) + 2, ' ');
    }
    text.append(line.back()).append("\n");
  }
  return text;
}

}  // namespace

Record record_of(const NameCounts& counts) {
  const auto number = [](std::uint64_t count) { return static_cast<std::int64_t>(count); };
  const auto waited = std::chrono::floor<std::chrono::milliseconds>(counts.oldest_due);
  return {{"name", detail::escaped(counts.name)},
          {"scheduled", number(counts.scheduled)},
          {"due", number(counts.due)},
          {"running", number(counts.running)},
          {"dead", number(counts.dead)},
          {"oldest_due_seconds", std::chrono::duration<double>(waited).count()},
          {"paused", counts.paused}};
}

Record record_of(const JobRecord& job) {
  return {{"id", job.id},
          {"name", detail::escaped(job.name)},
          {"state", std::string(to_string(job.state))},
          {"priority", std::int64_t{job.priority}},
          {"attempts", std::int64_t{job.attempts}},
          {"scheduled_for", value_of(job.scheduled_for)},
          {"due", value_of(job.due)},
          {"cron", value_of(job.cron)},
          {"unique_key", value_of(job.unique_key)},
          {"payload", detail::escaped(job.payload)},
          {"context", detail::escaped(job.context)},
          {"failed_at", value_of(job.failed_at)},
          {"last_error", value_of(job.last_error)}};
}

std::string Report::one(const Record& record) const {
  if (json_) return json_of(record).dump(2) + "\n";
  std::vector<std::vector<std::string>> lines;
  for (const auto& [field, value] : record) lines.push_back({field, text_of(value)});
  return aligned(lines);
}

std::string Report::many(const std::vector<Record>& records,
                         const std::vector<std::string>& columns) const {
  if (json_) {
    Json all = Json::array();
    for (const Record& record : records) all.push_back(json_of(record));
    return all.dump(2) + "\n";
  }
  std::vector<std::vector<std::string>> lines{columns};
  for (const Record& record : records) {
    std::vector<std::string>& line = lines.emplace_back();
    for (const std::string& column : columns) {
      const std::string text =
          text_of(std::ranges::find(record, column, &Record::value_type::first)->second);
      line.push_back(column == "name" ? text : cut_short(text));
    }
  }
  return aligned(lines);
}

}  // namespace crewpool::durable::cli
