#pragma once

#include <expected>
#include <functional>
#include <string>

#include "config.hpp"

namespace service {

/// Follows a configuration file. It compares contents, so it does not matter how the file is
/// replaced: in place, by a rename, or through a symbolic link. One thread at a time may use it.
class ConfigWatcher {
 public:
  /// Must change nothing if it throws.
  using Apply = std::function<void(const Config&)>;

  /// Applies the file, or throws std::runtime_error with its path and the cause.
  ConfigWatcher(std::string path, Apply apply);

  /// Applies a change once two calls in a row have seen it, which skips a save under way. A bad
  /// file is logged once, and not thrown.
  void poll();

 private:
  using Reading = std::expected<std::string, std::string>;  // the text, or why there is none

  Reading read() const;
  void apply(const Reading& reading) const;

  std::string path_;
  Apply apply_;
  Reading seen_;
  Reading handled_;
};

}  // namespace service
