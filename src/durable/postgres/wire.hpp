// Statements and results in PostgreSQL's binary format, which needs no quoting and no parsing.
#pragma once

#include <libpq-fe.h>

#include <memory>
#include <string>
#include <vector>

#include "durable/sql.hpp"

namespace crewpool::durable::detail::pg {

struct ClearResult {
  void operator()(PGresult* result) const { PQclear(result); }
};
using Result = std::unique_ptr<PGresult, ClearResult>;

// A Statement as libpq takes it. One with `columns` gets an array for each, since a statement can
// have only 65,535 parameters.
class Encoded {
 public:
  explicit Encoded(const Statement& statement);

  // Calls PQsendQueryParams or PQexecParams.
  auto pass_to(auto function, PGconn* connection) const {
    std::vector<const char*> starts;
    starts.reserve(values_.size());
    for (std::size_t at = 0; at < values_.size(); ++at) {
      starts.push_back(lengths_[at] < 0 ? nullptr : values_[at].data());
    }
    const std::vector<int> binary(values_.size(), 1);
    return function(connection, sql_.c_str(), static_cast<int>(values_.size()), types_.data(),
                    starts.data(), lengths_.data(), binary.data(), 1);
  }

 private:
  void add_array(const Statement& statement, std::size_t column);

  std::string sql_;
  std::vector<Oid> types_;
  std::vector<std::string> values_;
  std::vector<int> lengths_;  // -1 for NULL
};

Rows decode(const PGresult* result);

// The error of a statement that failed. It leaves out the detail, which can quote a payload.
DatabaseError error_of(const PGresult* result);
// The last error of a connection.
DatabaseError error_of(const PGconn* connection);

}  // namespace crewpool::durable::detail::pg
