#include "limited_server.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdint>

#include "limited_stream.hpp"

namespace service {
namespace {

// The stream that this thread serves, since the server gives its hooks no way to reach it.
thread_local const LimitedStream* current_stream = nullptr;

// The server takes a request that was cut short for a malformed one.
void explain_refusal(const httplib::Request&, httplib::Response& response) {
  if (const auto& refusal = current_stream->refusal()) {
    response.status = refusal->status;
    response.set_content(refusal->reason + "\n", "text/plain");
  }
}

// Closing on unread input resets the connection, and a client that is still sending would see only
// that. This gives it a second to finish and to read its answer.
void discard_input(int socket) {
  using namespace std::chrono;
  shutdown(socket, SHUT_WR);
  const auto deadline = steady_clock::now() + 1s;
  std::array<char, 65'536> scrap{};
  pollfd input{.fd = socket, .events = POLLIN, .revents = 0};
  while (true) {
    const auto left = static_cast<int>(ceil<milliseconds>(deadline - steady_clock::now()).count());
    if (left <= 0 || poll(&input, 1, left) <= 0) return;
    if (recv(socket, scrap.data(), scrap.size(), 0) <= 0) return;
  }
}

}  // namespace

LimitedServer::LimitedServer() { set_error_handler(Handler(explain_refusal)); }

// Replaces the server's own loop over a connection, which has no place for a limit. Despite its
// name, process_client_socket() only wraps a socket in a stream with timeouts.
bool LimitedServer::process_and_close_socket(socket_t connection) {
  const bool served = httplib::detail::process_client_socket(
      connection, read_timeout_sec_, read_timeout_usec_, write_timeout_sec_, write_timeout_usec_,
      [this](httplib::Stream& stream) { return serve(stream); });
  shutdown(connection, SHUT_RDWR);
  close(connection);
  return served;
}

bool LimitedServer::serve(httplib::Stream& connection) {
  LimitedStream stream(connection);
  bool has_body = false;
  bool closed = false;
  current_stream = &stream;
  const bool served = process_request(stream, true, closed, [&](httplib::Request& request) {
    request.ranges.clear();  // each range would cost a copy of the answer
    has_body = request.get_header_value<std::uint64_t>("Content-Length") > 0 ||
               request.has_header("Transfer-Encoding");
  });
  current_stream = nullptr;
  if (has_body || stream.refusal()) discard_input(connection.socket());
  return served;
}

}  // namespace service
