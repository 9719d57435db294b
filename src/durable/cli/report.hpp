// What crewpool-jobs prints. Users' bytes are escaped in both forms, so neither can hold a control
// character, and JSON can carry any payload.
#pragma once

#include <crewpool/durable/store.hpp>

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace crewpool::durable::cli {

using Value = std::variant<std::monostate, bool, std::int64_t, double, std::string>;
using Record = std::vector<std::pair<std::string, Value>>;

Record record_of(const NameCounts& counts);
Record record_of(const JobRecord& job);

class Report {
 public:
  explicit Report(bool json) : json_(json) {}

  // A line for each field, or a JSON object.
  std::string one(const Record& record) const;
  // A table of `columns`, with long values cut short, or a JSON array of the whole records.
  std::string many(const std::vector<Record>& records,
                   const std::vector<std::string>& columns) const;

 private:
  bool json_;
};

}  // namespace crewpool::durable::cli
