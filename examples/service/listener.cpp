#include "listener.hpp"

#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace service {
namespace {

constexpr const char* host = "127.0.0.1";

// In the place of the default, SO_REUSEPORT, under which a second copy would silently share the
// port.
void set_options(int socket) {
  const int on = 1;
  setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  // A client that has sent nothing yet waits in the kernel, and not on a worker.
  const int seconds = 30;
  setsockopt(socket, IPPROTO_TCP, TCP_DEFER_ACCEPT, &seconds, sizeof seconds);
}

}  // namespace

Listener::Listener(int port, crewpool::ThreadPool& pool, crewpool::ThreadPool& overflow)
    : port_(port) {
  new_task_queue = [&] { return new crewpool::HttplibQueue(pool, overflow); };
  // A connection holds its worker, so one that was kept alive would starve the queue.
  set_keep_alive_max_count(1);
  set_keep_alive_timeout(1);
  set_read_timeout(2);
  set_tcp_nodelay(true);
  set_socket_options(set_options);

  if (port == 0) port_ = bind_to_any_port(host);
  const bool bound = port == 0 ? port_ > 0 : bind_to_port(host, port);
  // The library's backlog is 5. In a burst, the rest would wait a second or more to connect.
  if (bound && ::listen(svr_sock_, SOMAXCONN) == 0) socket_ = dup(svr_sock_);
  if (socket_ < 0) {
    const std::error_code error(errno, std::generic_category());
    throw std::system_error(error, "cannot listen on port " + std::to_string(port));
  }
}

Listener::~Listener() { close(socket_); }

bool Listener::run() {
  listen_after_bind();
  return stopping_;
}

// Server::stop() would close the connections that are still queued without answering them.
// Making accept() fail ends the same loop, and leaves them to be served.
void Listener::stop_accepting() noexcept {
  stopping_ = true;
  shutdown(socket_, SHUT_RDWR);
}

}  // namespace service
