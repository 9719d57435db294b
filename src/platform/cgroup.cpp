#include "platform/cgroup.hpp"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace crewpool::detail {
namespace {

using std::filesystem::path;

enum class Version { v1, v2 };

struct Mount {
  path group;  // the cgroup that the mount shows at its top
  path point;
};

bool lists_cpu(const std::string& names) {
  return ("," + names + ",").find(",cpu,") != std::string::npos;
}

// mountinfo writes blanks and backslashes as three octal digits.
std::string unescape(const std::string& text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && i + 3 < text.size()) {
      const auto digit = [&](std::size_t n) { return text[i + n] - '0'; };
      plain += static_cast<char>(digit(1) * 64 + digit(2) * 8 + digit(3));
      i += 3;
    } else {
      plain += text[i];
    }
  }
  return plain;
}

// Lines read "id:controllers:path". Version 2 lists no controllers.
std::optional<path> own_group(const path& root, Version version) {
  std::ifstream file(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (getline(file, id, ':') && getline(file, controllers, ':') && getline(file, group)) {
    if (version == Version::v2 ? controllers.empty() : lists_cpu(controllers)) return group;
  }
  return std::nullopt;
}

// Lines read "id parent device root mount-point options [tags] - type source super-options".
std::vector<Mount> mounts(const path& root, Version version) {
  std::vector<Mount> found;
  std::ifstream file(root / "proc/self/mountinfo");
  for (std::string line; getline(file, line);) {
    std::istringstream fields(line);
    std::string skipped;
    std::string group;
    std::string point;
    std::string type;
    std::string options;
    fields >> skipped >> skipped >> skipped >> group >> point;
    while (fields >> skipped && skipped != "-") continue;
    fields >> type >> skipped >> options;
    if (version == Version::v2 ? type == "cgroup2" : type == "cgroup" && lists_cpu(options)) {
      found.push_back({unescape(group), root / path(unescape(point)).relative_path()});
    }
  }
  return found;
}

std::optional<std::size_t> quota_of(const path& folder, Version version) {
  std::int64_t quota = 0;  // "max" and -1 both mean none
  std::int64_t period = 0;
  if (version == Version::v2) {
    std::ifstream(folder / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<std::size_t>((quota - 1) / period + 1);
}

}  // namespace

std::optional<std::size_t> cgroup_cpu_quota(const path& root) {
  std::optional<std::size_t> tightest;
  for (const Version version : {Version::v1, Version::v2}) {
    const std::optional<path> group = own_group(root, version);
    if (!group) continue;
    const auto consider = [&](const path& folder) {
      if (const auto quota = quota_of(folder, version)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
    };
    for (const Mount& mount : mounts(root, version)) {
      const path below = group->lexically_relative(mount.group);
      if (below.empty() || *below.begin() == "..") continue;  // this mount shows another subtree
      path folder = mount.point;
      consider(folder);
      for (const path& step : below) consider(folder /= step);
    }
  }
  return tightest;
}

}  // namespace crewpool::detail
