// Estimates how well the files of a folder compress, on an elastic pool. Watch the queue fill, the
// threads grow, the full queue hold the submitter back, and the pool shrink again. Each task
// samples one file. The largest file is then split over the same pool, by fork-join.

#include <crewpool/crewpool.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <expected>
#include <filesystem>
#include <functional>
#include <print>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "compressibility.hpp"

namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::size_t core_threads = 1;
constexpr std::size_t max_threads = 8;
constexpr std::size_t capacity = 16;

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied);
  for (; entry != fs::end(entry); ++entry) {
    const std::string name = entry->path().filename().string();
    if (name.starts_with('.') || name == "build") {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file()) {
      files.push_back(entry->path());
    }
  }
  return files;
}

std::string bar(std::size_t filled, std::size_t size) {
  return std::string(filled, '#').append(size - filled, '.');
}

void show_progress(const crewpool::PoolStats& stats, std::size_t files) {
  const bool full = stats.queued == capacity && stats.threads == max_threads;
  std::println("threads {}  queue {}  done {:4}/{}{}", bar(stats.threads, max_threads),
               bar(stats.queued, capacity), stats.completed, files,
               full ? "  full: the submitter waits" : "");
  std::fflush(stdout);
}

demo::Estimate sample_all(crewpool::ThreadPool& pool, const std::vector<fs::path>& files) {
  crewpool::Scheduler scheduler;
  auto progress = scheduler.schedule_at_fixed_rate(0ms, 25ms, [&] {
    const crewpool::PoolStats stats = pool.stats();
    show_progress(stats, files.size());
    if (stats.completed == files.size() && stats.threads <= core_threads) scheduler.shutdown();
  });

  const auto sample = [](const fs::path& file) -> std::expected<demo::Estimate, std::string> {
    try {
      return demo::estimate(demo::read_start(file, demo::block_size));
    } catch (const std::runtime_error& error) {
      return std::unexpected(error.what());
    }
  };
  demo::Estimate total;
  const auto add = [&](const std::expected<demo::Estimate, std::string>& one) {
    one ? void(total = total + *one) : std::println(stderr, "skipped: {}", one.error());
  };
  // The window is more than the pool holds, so the queue fills and holds the submitter back.
  crewpool::parallel_map(pool, files, sample, add, {.window = 4 * (capacity + max_threads)});
  progress.wait();
  return total;
}

void look_closer(crewpool::ThreadPool& pool, const fs::path& file) try {
  const std::string text = demo::read_start(file, 32 * demo::block_size);
  const auto estimate_block = [&](std::size_t block) {
    return demo::estimate(
        std::string_view(text).substr(block * demo::block_size, demo::block_size));
  };
  const std::size_t blocks = (text.size() + demo::block_size - 1) / demo::block_size;
  const auto estimates = std::views::iota(0UZ, blocks) | std::views::transform(estimate_block);
  const auto whole = crewpool::parallel_reduce(pool, estimates, demo::Estimate(), std::plus());
  std::println("the largest, {:?}, in parallel blocks: {} bytes would pack into {}",
               file.filename().string(), whole.bytes, whole.packed);
} catch (const std::runtime_error& error) {
  std::println(stderr, "skipped: {}", error.what());
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<fs::path> files = files_in(argc > 1 ? argv[1] : ".");
  crewpool::ThreadPool pool({.name = "demo",
                             .core_threads = core_threads,
                             .max_threads = max_threads,
                             .queue_capacity = capacity,
                             .keep_alive = 150ms});
  const demo::Estimate total = sample_all(pool, files);
  std::println("{} files: {} bytes would pack into {}", files.size(), total.bytes, total.packed);
  if (files.empty()) return 0;
  const auto size_of = [](const fs::path& file) { return fs::file_size(file); };
  look_closer(pool, *std::ranges::max_element(files, {}, size_of));
} catch (const fs::filesystem_error& error) {
  std::println(stderr, "{}", error.what());
  return 1;
}
