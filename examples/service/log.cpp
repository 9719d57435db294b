#include "log.hpp"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <memory>

namespace service {
namespace {

// Runs on the thread that logs, so it needs a synchronous logger.
class RequestIdFlag final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg&, const std::tm&,
              spdlog::memory_buf_t& line) override {
    const std::string* id = request_id.get();
    line.append(id != nullptr ? std::string_view(*id) : "-");
  }
  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<RequestIdFlag>();
  }
};

}  // namespace

void start_logging() {
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<RequestIdFlag>('*').set_pattern("%Y-%m-%dT%T.%e%z %l [%*] %v");
  spdlog::set_default_logger(spdlog::stderr_logger_mt("service"));
  spdlog::set_formatter(std::move(formatter));
}

void log_error(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& known) {
    spdlog::error("failed: {:?}", known.what());
  } catch (...) {
    spdlog::error("failed with an unknown exception");
  }
}

}  // namespace service
