#include "fixture.hpp"

#include <libpq-fe.h>
#include <sqlite3.h>

#include <cstdlib>
#include <filesystem>
#include <format>
#include <fstream>
#include <random>

namespace crewpool::test {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any
  return value != nullptr ? value : "";
}

// Only postgres_server.py's own will do: the tests empty its database, and a bad address that got
// past its check would go wherever libpq's defaults lead. No other server has the password that the
// script drew and left in its folder.
std::string server_url() {
  const std::string url = variable("CREWPOOL_POSTGRES");
  std::string password;
  std::ifstream(std::filesystem::path(variable("PGSYSCONFDIR")).parent_path() / "password") >>
      password;
  const std::string own =
      std::format("postgresql://crewpool:{}@127.0.0.1:{}/postgres", password, variable("PGPORT"));
  const bool is_pinned = !password.empty() && url == own && variable("PGHOSTADDR") == "127.0.0.1" &&
                         variable("PGSERVICE").empty();
  return is_pinned ? url : "";
}

}  // namespace

bool on_postgres() { return !server_url().empty(); }

Session::Session(const std::string& address) {
  if (address.contains("://")) {
    postgres_.reset(PQconnectdb(address.c_str()), PQfinish);
    return;
  }
  sqlite3* opened = nullptr;
  sqlite3_open(address.c_str(), &opened);
  sqlite3_busy_timeout(opened, static_cast<int>(patience / 1ms));
  sqlite_.reset(opened, sqlite3_close);
}

std::string Session::run(const std::string& sql) {
  if (postgres_) {
    const std::shared_ptr<PGresult> result(PQexec(postgres_.get(), sql.c_str()), PQclear);
    if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR)
      throw std::runtime_error(PQerrorMessage(postgres_.get()));
    return PQntuples(result.get()) > 0 ? PQgetvalue(result.get(), 0, 0) : "";
  }
  std::string first;
  const auto keep = [](void* to, int, char** values, char**) {
    if (values[0] != nullptr) *static_cast<std::string*>(to) = values[0];
    return 0;
  };
  if (sqlite3_exec(sqlite_.get(), sql.c_str(), keep, &first, nullptr) != SQLITE_OK) {
    throw std::runtime_error(sqlite3_errmsg(sqlite_.get()));
  }
  return first;
}

Enqueued Session::enqueue(NewJob job) {
  return postgres_ ? durable::enqueue(postgres_.get(), std::move(job))
                   : durable::enqueue(sqlite_.get(), std::move(job));
}

Durable::Durable() {
  const std::string name = std::format("crewpool_{}", std::random_device()());
  folder = std::filesystem::temp_directory_path() / name;
  std::filesystem::create_directory(folder);
  address = folder + "/jobs.db";
  if (!on_postgres()) return;
  address = server_url();
  // Emptying the one database is quicker than making another. It gets defaults that some users
  // have, and that crewpool must not rely on.
  session().run(
      "SET client_min_messages = error; DROP SCHEMA public CASCADE; CREATE SCHEMA public;"
      "ALTER DATABASE postgres SET timezone = 'Pacific/Chatham';"
      "ALTER DATABASE postgres SET default_transaction_isolation = 'serializable'");
}

void OnPostgres::SetUp() {
  ASSERT_TRUE(on_postgres()) << "run this under scripts/postgres_server.py";
}

Durable::~Durable() { std::filesystem::remove_all(folder); }

Store Durable::open(const StoreOptions& options) const {
  return on_postgres() ? postgres(address, options) : sqlite(address, options);
}

std::vector<NewJob> numbered(const std::string& name, int count) {
  std::vector<NewJob> jobs;
  jobs.reserve(static_cast<std::size_t>(count));
  for (int number = 0; number < count; ++number) jobs.push_back({name, std::to_string(number)});
  return jobs;
}

std::string all_bytes() {
  std::string bytes;
  for (int value = 0; value < 256; ++value) bytes += static_cast<char>(value);
  return bytes;
}

void fail(const Job& job) { throw std::runtime_error("attempt " + std::to_string(job.attempt)); }

}  // namespace crewpool::test
