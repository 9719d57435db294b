#pragma once

#include <httplib.h>

#include <cstddef>
#include <optional>
#include <string>

namespace service {

/// A connection that seems to end where its request passes a limit of size. cpp-httplib checks a
/// line only once it holds all of it, and takes any number of lines. No route here reads a body, so
/// all that is read is the request line and the headers. One thread at a time may use it.
class LimitedStream final : public httplib::Stream {
 public:
  static constexpr std::size_t max_line_bytes = 8192;
  static constexpr std::size_t max_head_bytes = 32'768;

  struct Refusal {
    int status;
    std::string reason;
  };

  explicit LimitedStream(httplib::Stream& inner) : inner_(inner) {}

  /// What to answer, once a limit is passed.
  const std::optional<Refusal>& refusal() const noexcept { return refusal_; }

  ssize_t read(char* data, std::size_t size) override;

  ssize_t write(const char* data, std::size_t size) override { return inner_.write(data, size); }
  bool is_readable() const override { return inner_.is_readable(); }
  bool is_writable() const override { return inner_.is_writable(); }
  socket_t socket() const override { return inner_.socket(); }
  void get_remote_ip_and_port(std::string& ip, int& port) const override {
    inner_.get_remote_ip_and_port(ip, port);
  }
  void get_local_ip_and_port(std::string& ip, int& port) const override {
    inner_.get_local_ip_and_port(ip, port);
  }

 private:
  std::optional<Refusal> refusal_of_another_byte() const;

  httplib::Stream& inner_;
  std::size_t line_bytes_ = 0;
  std::size_t head_bytes_ = 0;
  std::optional<Refusal> refusal_;
};

}  // namespace service
