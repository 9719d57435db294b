#include "platform/cgroup.hpp"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <locale>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

namespace crewpool::detail {
namespace {

using std::filesystem::path;

enum class Version { v1, v2 };

struct Mount {
  std::string id;
  path group;  // the cgroup that the mount shows at its top
  path point;
};

// The program's locale may take the blank in "200000 100000" for a separator of thousands.
std::ifstream open_plainly(const path& name) {
  std::ifstream file;
  file.imbue(std::locale::classic());
  file.open(name);
  return file;
}

// /proc/self is the main thread, which may be in another group, and has no mounts once it has
// ended.
path proc_folder(const path& root) {
  const path thread = root / "proc/thread-self";  // since Linux 3.17
  std::error_code unreadable;
  return exists(thread, unreadable) ? thread : root / "proc/self";
}

bool lists_cpu(const std::string& names) { return ("," + names + ",").contains(",cpu,"); }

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
  std::ifstream file = open_plainly(proc_folder(root) / "cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (getline(file, id, ':') && getline(file, controllers, ':') && getline(file, group)) {
    if (version == Version::v2 ? controllers.empty() : lists_cpu(controllers)) return group;
  }
  return std::nullopt;
}

// Lines read "id parent device root mount-point options [tags] - type source super-options".
// The source may be empty.
std::vector<Mount> mounts(const path& root, Version version) {
  std::vector<Mount> found;
  std::set<std::pair<std::string, path>> covered;  // a mount on top of another is its child
  std::ifstream file = open_plainly(proc_folder(root) / "mountinfo");
  for (std::string line; getline(file, line);) {
    std::vector<std::string> fields;
    std::istringstream rest(line);
    for (std::string field; getline(rest, field, ' ');) fields.push_back(field);
    const auto dash = std::ranges::find(fields, std::string_view("-"));
    if (dash - fields.begin() < 6 || fields.end() - dash < 4) continue;
    const path point = root / path(unescape(fields[4])).relative_path();
    covered.emplace(fields[1], point);
    const std::string& type = dash[1];
    if (version == Version::v2 ? type == "cgroup2" : type == "cgroup" && lists_cpu(dash[3])) {
      found.push_back({fields[0], unescape(fields[3]), point});
    }
  }
  std::erase_if(found,
                [&](const Mount& mount) { return covered.contains({mount.id, mount.point}); });
  return found;
}

// The folders of `mount` that are known to be `group` or its ancestors. Both paths start at the
// root of the cgroup namespace, and reach what lies outside it through "..".
std::vector<path> lineage(const path& group, const Mount& mount) {
  auto [step, top] = std::ranges::mismatch(group, mount.group);
  if (top != mount.group.end()) {
    // Above the namespace, the names that lead back down to it are hidden.
    if (mount.group.filename() == "..") return {mount.point};
    return {};
  }
  if (step != group.end() && *step == "..") return {};
  std::vector<path> folders{mount.point};
  for (; step != group.end(); ++step) folders.push_back(folders.back() / *step);
  return folders;
}

std::optional<std::size_t> quota_of(const path& folder, Version version) {
  std::int64_t quota = 0;  // "max" and -1 both mean none
  std::int64_t period = 0;
  if (version == Version::v2) {
    open_plainly(folder / "cpu.max") >> quota >> period;
  } else {
    open_plainly(folder / "cpu.cfs_quota_us") >> quota;
    open_plainly(folder / "cpu.cfs_period_us") >> period;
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
    for (const Mount& mount : mounts(root, version)) {
      for (const path& folder : lineage(*group, mount)) {
        if (const auto quota = quota_of(folder, version)) {
          tightest = std::min(*quota, tightest.value_or(*quota));
        }
      }
    }
  }
  return tightest;
}

}  // namespace crewpool::detail
