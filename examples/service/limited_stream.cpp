#include "limited_stream.hpp"

#include <algorithm>
#include <format>

namespace service {

// Gives a byte at a time, which is how the server asks for lines. The inner stream has a buffer.
ssize_t LimitedStream::read(char* data, std::size_t size) {
  if (!refusal_) refusal_ = refusal_of_another_byte();
  if (refusal_) return 0;
  const ssize_t count = inner_.read(data, std::min(size, 1UZ));
  if (count > 0) {
    ++head_bytes_;
    line_bytes_ = *data == '\n' ? 0 : line_bytes_ + 1;
  }
  return count;
}

std::optional<LimitedStream::Refusal> LimitedStream::refusal_of_another_byte() const {
  if (head_bytes_ == max_head_bytes) {
    return Refusal{431, std::format("the headers are over {} bytes in all", max_head_bytes)};
  }
  if (line_bytes_ < max_line_bytes) return std::nullopt;
  if (line_bytes_ == head_bytes_) {
    return Refusal{414, std::format("the request line is over {} bytes", max_line_bytes)};
  }
  return Refusal{431, std::format("a header is over {} bytes", max_line_bytes)};
}

}  // namespace service
