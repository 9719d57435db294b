#pragma once

#include <crewpool/httplib.hpp>

#include <atomic>

#ifdef HTTPLIB_0_11
#include "limited_server.hpp"
#endif

namespace service {

#ifdef HTTPLIB_0_11
using HttpServer = LimitedServer;
#else
using HttpServer = httplib::Server;  // the latest has limits of its own
#endif

/// An HTTP server on 127.0.0.1 that keeps up with overload, and can stop without dropping a
/// request.
class Listener : public HttpServer {
 public:
  /// Binds `port`, or a free one for 0. Throws std::system_error if it cannot.
  Listener(int port, crewpool::ThreadPool& pool, crewpool::ThreadPool& overflow);
  ~Listener() override;

  /// Thread-safe.
  int port() const noexcept { return port_; }

  /// Serves until stop_accepting(), and then until every accepted connection is closed. False if
  /// the socket failed instead. Call it once.
  bool run();
  /// Thread-safe, also before run().
  void stop_accepting() noexcept;

 private:
  int port_;
  int socket_ = -1;  // a duplicate, since the server closes its own when it likes
  std::atomic<bool> stopping_{false};
};

}  // namespace service
