#pragma once

#include <crewpool/pool/options.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "platform/utf8.hpp"

namespace crewpool::detail {

// A name that needs no allocation. One that is too long is cut between two UTF-8 characters.
class TaskName {
 public:
  TaskName() noexcept {}  // NOLINT(modernize-use-equals-default): that would zero the letters
  explicit TaskName(std::string_view name) noexcept { assign(name); }

  void assign(std::string_view name) noexcept {
    const std::size_t size = shortened(name, task_name_limit).size();
    std::copy_n(name.data(), size, letters_.data());
    size_ = static_cast<std::uint8_t>(size);
  }

  bool empty() const noexcept { return size_ == 0; }
  std::string_view view() const noexcept { return {letters_.data(), size_}; }

 private:
  std::uint8_t size_ = 0;
  std::array<char, task_name_limit> letters_;
};

}  // namespace crewpool::detail
