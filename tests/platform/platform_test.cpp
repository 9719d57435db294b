// Durations, and counting the CPUs that a process may use.

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <limits>
#include <locale>
#include <random>

#ifdef __linux__
#include <sched.h>
#endif

#include "platform/cgroup.hpp"
#include "support/support.hpp"

namespace crewpool::test {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

std::int64_t nanos(Duration span) { return span.nanoseconds().count(); }
constexpr std::int64_t most = INT64_MAX;

TEST(Duration, ConvertsAnyUnitExactly) {
  EXPECT_EQ(nanos(3us), 3'000);
  EXPECT_EQ(nanos(-2ms), -2'000'000);
  EXPECT_EQ(nanos(1h), 3'600'000'000'000);
  EXPECT_EQ(nanos(1.5s), 1'500'000'000);
  EXPECT_EQ(nanos(std::chrono::duration<std::uint8_t>(200)), 200'000'000'000);
}

TEST(Duration, RoundsFractionsOfANanosecondUp) {
  using Picos = std::chrono::duration<std::int64_t, std::pico>;
  EXPECT_EQ(nanos(Picos(1)), 1);
  EXPECT_EQ(nanos(Picos(2'000)), 2);
  EXPECT_EQ(nanos(Picos(-1'500)), -1);
  EXPECT_EQ(nanos(std::chrono::duration<int, std::ratio<1, 3>>(1)), 333'333'334);
}

TEST(Duration, SaturatesInBothDirections) {
  EXPECT_EQ(nanos(Duration::never()), most);
  EXPECT_EQ(nanos(std::chrono::hours::max()), most);
  EXPECT_EQ(nanos(std::chrono::duration<std::uint64_t, std::nano>::max()), most);
  EXPECT_EQ(nanos(Seconds(std::numeric_limits<double>::infinity())), most);
  EXPECT_EQ(nanos(std::chrono::hours::min()), -most);
  EXPECT_EQ(nanos(Seconds(-1e300)), -most);
  EXPECT_EQ(nanos(9'223'372'036s), 9'223'372'036'000'000'000);
  EXPECT_EQ(nanos(9'223'372'037s), most);
}

TEST(Duration, RefusesNotANumber) {
  EXPECT_TRUE(throws<std::invalid_argument>(
      [] { nanos(Seconds(std::numeric_limits<double>::quiet_NaN())); }));
}

TEST(Duration, GivesDeadlinesThatNeverWrapAround) {
  EXPECT_TRUE(detail::deadline_in(Duration::never()) == detail::never);
  EXPECT_TRUE(detail::deadline_in(std::chrono::nanoseconds(most - 1)) == detail::never);
  EXPECT_TRUE(detail::deadline_in(std::chrono::hours::min()) <= detail::now());
}

// A made-up /proc and /sys in a temporary folder.
class Cgroup : public testing::Test {
 protected:
  ~Cgroup() override { std::filesystem::remove_all(root_); }

  void write(const std::string& file, const std::string& line) {
    std::filesystem::create_directories((root_ / file).parent_path());
    std::ofstream(root_ / file, std::ios::app) << line << '\n';
  }
  void join(const std::string& line) { write("proc/self/cgroup", line); }
  void mount(const std::string& group_and_point, const std::string& type = "cgroup2 cgroup2 rw") {
    write("proc/self/mountinfo", "30 23 0:26 " + group_and_point + " rw shared:4 - " + type);
  }
  void limit_v1(const std::string& folder, const std::string& quota) {
    write(folder + "/cpu.cfs_quota_us", quota);
    write(folder + "/cpu.cfs_period_us", "100000");
  }
  std::optional<std::size_t> quota() const { return detail::cgroup_cpu_quota(root_); }

 private:
  std::filesystem::path root_ = std::filesystem::path(testing::TempDir()) /
                                ("crewpool-cgroup-" + std::to_string(std::random_device()()));
};

TEST_F(Cgroup, MissingFilesMeanNoQuota) {
  EXPECT_FALSE(quota());
  join("0::/");
  EXPECT_FALSE(quota());
  mount("/ /cg");
  EXPECT_FALSE(quota());
}

TEST_F(Cgroup, Version2QuotaIsRoundedUp) {
  join("0::/");
  mount("/ /cg");
  write("cg/cpu.max", "200001 100000");
  EXPECT_EQ(quota(), 3U);
}

TEST_F(Cgroup, AFractionOfACpuCountsAsOne) {
  join("0::/");
  mount("/ /cg");
  write("cg/cpu.max", "1000 100000");
  EXPECT_EQ(quota(), 1U);
}

TEST_F(Cgroup, TheTightestAncestorWinsAndSiblingsDoNotCount) {
  join("0::/a/b/c");
  mount("/ /cg");
  write("cg/a/cpu.max", "400000 100000");
  write("cg/a/b/cpu.max", "100000 50000");
  write("cg/a/b/c/cpu.max", "800000 100000");
  write("cg/a/other/cpu.max", "100000 100000");
  EXPECT_EQ(quota(), 2U);
}

TEST_F(Cgroup, UnlimitedAndMalformedValuesMeanNoQuota) {
  join("0::/a/b/c/d");
  mount("/ /cg");
  write("proc/self/mountinfo", "cut short");
  write("cg/cpu.max", "max 100000");
  write("cg/a/cpu.max", "100000 0");
  write("cg/a/b/cpu.max", "100000");
  write("cg/a/b/c/cpu.max", "");
  write("cg/a/b/c/d/cpu.max", "99999999999999999999999 100000");
  EXPECT_FALSE(quota());
}

TEST_F(Cgroup, Version1ReadsTheCpuControllerAndNotCpuset) {
  join("5:cpuset:/pinned");
  join("4:cpu,cpuacct:/job");
  mount("/ /cg/cpuset", "cgroup cgroup rw,cpuset");
  mount("/ /cg/cpu", "cgroup cgroup rw,cpu,cpuacct");
  limit_v1("cg/cpuset/job", "100000");
  limit_v1("cg/cpu/pinned", "100000");
  limit_v1("cg/cpu", "-1");
  EXPECT_FALSE(quota());
  limit_v1("cg/cpu/job", "250000");
  EXPECT_EQ(quota(), 3U);
}

TEST_F(Cgroup, AContainerSeesItsOwnGroupAtTheTopOfTheMount) {
  join("4:cpu:/docker/abc");
  mount("/docker/abc /cg", "cgroup cgroup rw,cpu");
  limit_v1("cg", "200000");
  EXPECT_EQ(quota(), 2U);
}

TEST_F(Cgroup, AMountOfAnotherSubtreeIsIgnored) {
  join("0::/mine");
  mount("/theirs /cg");
  write("cg/cpu.max", "100000 100000");
  EXPECT_FALSE(quota());
}

TEST_F(Cgroup, PathsMayHoldBlanksAndColons) {
  join("0::/a b:c");
  mount("/ /my\\040groups");
  write("my groups/a b:c/cpu.max", "500000 100000");
  EXPECT_EQ(quota(), 5U);
}

TEST_F(Cgroup, WithBothVersionsTheTighterWins) {
  join("4:cpu:/");
  join("0::/");
  mount("/ /v1", "cgroup cgroup rw,cpu");
  mount("/ /v2");
  limit_v1("v1", "300000");
  write("v2/cpu.max", "600000 100000");
  EXPECT_EQ(quota(), 3U);
}

TEST_F(Cgroup, TheProgramsLocaleDoesNotMatter) {
  struct French : std::numpunct<char> {
    char do_thousands_sep() const override { return ' '; }
    std::string do_grouping() const override { return "\3"; }
  };
  join("0::/");
  mount("/ /cg");
  write("cg/cpu.max", "200000 100000");
  const std::locale before = std::locale::global({std::locale::classic(), new French});
  EXPECT_EQ(quota(), 2U);
  std::locale::global(before);
}

TEST_F(Cgroup, TheCallersGroupCountsAndNotTheMainThreads) {
  join("0::/main");
  write("proc/thread-self/cgroup", "0::/mine");
  write("proc/thread-self/mountinfo", "30 23 0:26 / /cg rw - cgroup2 cgroup2 rw");
  write("cg/main/cpu.max", "100000 100000");
  write("cg/mine/cpu.max", "300000 100000");
  EXPECT_EQ(quota(), 3U);
}

TEST_F(Cgroup, OfMountsOutsideTheNamespaceOnlyAncestorsCount) {
  join("0::/");
  mount("/../sibling /beside");
  write("beside/cpu.max", "100000 100000");
  EXPECT_FALSE(quota());
  mount("/../.. /above");
  write("above/cpu.max", "400000 100000");
  EXPECT_EQ(quota(), 4U);
}

TEST_F(Cgroup, AGroupOutsideTheNamespaceIsNotUnderItsQuota) {
  join("0::/../moved");
  mount("/ /inside");
  write("inside/cpu.max", "100000 100000");
  EXPECT_FALSE(quota());
  mount("/.. /above");
  write("above/moved/cpu.max", "400000 100000");
  EXPECT_EQ(quota(), 4U);
}

TEST_F(Cgroup, AMountThatAnotherCoversIsIgnored) {
  join("0::/mine");
  mount("/ /cg");
  write("proc/self/mountinfo", "31 30 0:26 /theirs /cg rw - cgroup2 cgroup2 rw");
  write("cg/cpu.max", "100000 100000");
  EXPECT_FALSE(quota());
}

TEST_F(Cgroup, AMountsSourceMayBeEmpty) {
  join("4:cpu:/");
  mount("/ /cg", "cgroup  rw,cpu");
  limit_v1("cg", "200000");
  EXPECT_EQ(quota(), 2U);
}

TEST(AvailableCpus, IsAtLeastOneAndWithinTheQuota) {
  EXPECT_GE(available_cpus(), 1U);
  EXPECT_LE(available_cpus(), detail::cgroup_cpu_quota("/").value_or(SIZE_MAX));
}

#ifdef __linux__
TEST(AvailableCpus, HonoursAffinity) {
  if (!has_linux_back_end()) GTEST_SKIP() << "the portable back end cannot read affinity";
  std::jthread([] {
    cpu_set_t one{};
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(available_cpus(), 1U);
    EXPECT_EQ(ThreadPool().limits().max_threads, 1U);
  }).join();
}
#endif

}  // namespace
}  // namespace crewpool::test
