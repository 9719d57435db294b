#pragma once

// The tasks of a round. Each reports to its record, and may throw, dawdle or submit in its turn.

#include <array>
#include <cstddef>
#include <memory>
#include <stop_token>

#include "stress/round.hpp"

namespace crewpool::stress {

class Body {
 public:
  explicit Body(Actor& submitter);
  Body(Body&&) noexcept = default;
  ~Body();

  // Null once moved from.
  const std::shared_ptr<Record>& record() const { return record_; }
  const Record* operator()();

 private:
  std::shared_ptr<Record> record_;
  Round* round_;
  Random random_;
  std::size_t depth_;
};

// Too large to be stored in a Task, and takes a stop token.
struct LargeBody {
  Body body;
  std::array<std::byte, 64> ballast{};

  const std::shared_ptr<Record>& record() const { return body.record(); }
  const Record* operator()(const std::stop_token& token);
};

// The round's decorator. A body checks that it is wrapped once.
Task decorated(Task task);

// Runs or drops a task that the pool has given back.
void take_back(Task task, bool runs);
bool is_taking_back();
void stop_and_take_back(Round& round, bool runs);

}  // namespace crewpool::stress
