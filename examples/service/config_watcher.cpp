#include "config_watcher.hpp"

#include <spdlog/spdlog.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace service {

ConfigWatcher::ConfigWatcher(std::string path, Apply apply)
    : path_(std::move(path)), apply_(std::move(apply)), seen_(read()), handled_(seen_) {
  this->apply(seen_);
}

void ConfigWatcher::poll() {
  const Reading previous = std::exchange(seen_, read());
  if (seen_ != previous || seen_ == handled_) return;
  handled_ = seen_;
  try {
    apply(seen_);
  } catch (const std::exception& error) {
    spdlog::error("config ignored: {}", error.what());
  }
}

ConfigWatcher::Reading ConfigWatcher::read() const {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path_, error);
  if (error) return std::unexpected(error.message());
  if (size > 1'000'000) return std::unexpected("the file is over 1 MB");
  std::ifstream file(path_, std::ios::binary);
  if (!file) return std::unexpected(std::generic_category().message(errno));
  std::string text(size, '\0');
  text.resize(static_cast<std::size_t>(file.read(text.data(), std::ssize(text)).gcount()));
  return text;
}

void ConfigWatcher::apply(const Reading& reading) const {
  try {
    if (!reading) throw std::runtime_error(reading.error());
    apply_(parse_config(*reading));
  } catch (const std::exception& error) {
    throw std::runtime_error(path_ + ": " + error.what());
  }
}

}  // namespace service
