#pragma once

#include <filesystem>
#include <random>
#include <string>
#include <system_error>

namespace crewpool::test {

// A temporary folder, removed with what it holds.
struct Folder {
  Folder() { std::filesystem::create_directory(path); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::filesystem::path path = std::filesystem::temp_directory_path() /
                               ("crewpool-cron-" + std::to_string(std::random_device()()));
};

}  // namespace crewpool::test
