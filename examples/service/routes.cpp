#include "routes.hpp"

#include <prometheus/text_serializer.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <format>
#include <random>
#include <thread>

#include "log.hpp"
#include "number.hpp"

namespace service {
namespace {

using httplib::Request;
using httplib::Response;
using Routing = httplib::Server::HandlerResponse;

constexpr const char* id_header = "X-Request-Id";

void answer(Response& response, int status, const std::string& text) {
  response.status = status;
  response.set_content(text + "\n", "text/plain");
}

// The client's own id, if it is safe in a log line and a header, or else a new one.
std::string id_for(const Request& request) {
  std::string id = request.get_header_value(id_header);
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) || c == '-' || c == '_'; };
  if (!id.empty() && id.size() <= 64 && std::ranges::all_of(id, is_plain)) return id;
  thread_local std::mt19937_64 random{std::random_device()()};
  return std::format("{:016x}", random());
}

// The server calls a request's hooks one by one, and only the response passes through them all.
auto enter_request(const Response& response) {
  return request_id.set(response.has_header(id_header) ? response.get_header_value(id_header)
                                                       : "-");
}

// Comes before every route, and before any body is read.
Routing admit(const Request& request, Response& response) {
  response.set_header(id_header, id_for(request));
  // An operator needs the metrics most when the pool is full.
  if (crewpool::HttplibQueue::overloaded() && request.path != "/metrics") {
    response.set_header("Retry-After", "1");
    answer(response, 503, "overloaded");
  } else if (request.method != "GET" && request.method != "HEAD") {
    response.set_header("Allow", "GET, HEAD");
    answer(response, 405, "only GET and HEAD are served");
  } else {
    return Routing::Unhandled;
  }
  return Routing::Handled;
}

void work(const Request& request, Response& response, crewpool::ThreadPool& background) {
  const auto ms =
      request.has_param("ms") ? number_up_to(10'000, request.get_param_value("ms")) : 10;
  if (!ms) return answer(response, 400, "ms must be a whole number from 0 to 10000");
  spdlog::info("working for {} ms", *ms);
  std::this_thread::sleep_for(std::chrono::milliseconds(*ms));  // your blocking call goes here
  // This task may outlive the request, and still logs under its id.
  background.execute([ms] { spdlog::info("audit: {} ms of work done", *ms); });
  answer(response, 200, std::format("worked for {} ms", *ms));
}

// It answers once the job is on the disk, so no restart can lose a reminder that was promised.
void remind(const Request& request, Response& response, crewpool::durable::Jobs& jobs) {
  const auto seconds = number_up_to(86'400, request.get_param_value("seconds"));
  if (!seconds) return answer(response, 400, "seconds must be a whole number from 0 to 86400");
  const auto added =
      jobs.enqueue({.name = "reminder", .due = std::chrono::seconds(*seconds)}).get();
  answer(response, 202, std::format("reminder {} is due in {} s", added.id, *seconds));
}

void log_answer(const Request& request, const Response& response) {
  if (response.status == 503) return;  // counted in the metrics; a line each would add to the load
  const auto scope = enter_request(response);
  // {:?} quotes and escapes, so a client cannot forge a line.
  spdlog::info("{:?} {:?} {}", request.method, request.path, response.status);
}

}  // namespace

void add_routes(httplib::Server& server, Shared& shared) {
  server.set_pre_routing_handler(admit);
  server.Get("/", [](const Request&, Response& response) {
    answer(response, 200,
           "crewpool example service: try /work?ms=100, /remind?seconds=5 and /metrics");
  });
  server.Get("/work", [&](const Request& request, Response& response) {
    const auto scope = enter_request(response);
    work(request, response, shared.background);
  });
  server.Get("/remind", [&](const Request& request, Response& response) {
    const auto scope = enter_request(response);
    remind(request, response, shared.jobs);
  });
  server.Get("/metrics", [&](const Request&, Response& response) {
    std::string text;
    for (const auto* each : shared.metrics)
      text += prometheus::TextSerializer().Serialize(each->Collect());
    response.set_content(text, "text/plain; version=0.0.4; charset=utf-8");
  });
  server.set_exception_handler([](const Request&, Response& response, const auto& error) {
    const auto scope = enter_request(response);
    log_error(error);
    answer(response, 500, "internal error");
  });
  server.set_logger([&](const Request& request, const Response& response) {
    ++shared.answered;
    log_answer(request, response);
  });
}

}  // namespace service
