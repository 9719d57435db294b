#pragma once

#include <httplib.h>

namespace service {

/// A server that answers one request on each connection, and refuses it if it is oversized. It is
/// written for cpp-httplib 0.11, which stores a request of any size.
class LimitedServer : public httplib::Server {
 public:
  LimitedServer();

 private:
  bool process_and_close_socket(socket_t connection) override;
  bool serve(httplib::Stream& connection);
};

}  // namespace service
