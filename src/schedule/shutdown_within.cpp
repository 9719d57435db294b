#include <crewpool/platform/on_exit.hpp>
#include <crewpool/pool/invoke.hpp>
#include <crewpool/schedule/shutdown_within.hpp>

#include <algorithm>
#include <memory>
#include <optional>
#include <stdexcept>
#include <vector>

#include "future/coroutine_start.hpp"
#include "platform/os.hpp"
#include "schedule/timetable.hpp"

namespace crewpool::detail {
namespace {

class JointShutdown {
 public:
  explicit JointShutdown(std::span<const ShutdownPart> parts) {
    for (const ShutdownPart& part : parts) std::visit([this](auto& one) { add(one); }, part);
  }

  // Until the parts are done with each other, or the cutoff.
  void drain(const ShutdownGroup& group) {
    const OnExit part_ways{[this] { set_group(nullptr); }};
    set_group(&group);
    for (const OtherPart* other : others_) other->shutdown();
    for (const auto& pool : pools_) pool->shutdown(Pool::Children::accepted);
    for (const auto& timetable : timetables_) timetable->shutdown();

    // Each part is seen at its own moment. If two rounds find all quiet, and nothing was admitted
    // in between, there was a moment at which they all were.
    for (std::optional<std::uint64_t> before; now() < group.cutoff;) {
      const std::optional<std::uint64_t> admissions = admissions_if_quiet();
      if (admissions && admissions == before) return;
      before = admissions;
      const os::Word nobody_wakes{0};
      constexpr std::chrono::milliseconds interval{1};
      if (!admissions) os::wait(nobody_wakes, 0, std::min(now() + interval, group.cutoff));
    }
  }

  // All are told to stop before any future is cancelled, so that no body reports what follows.
  // The other parts come first, since their bodies may be waiting for tasks of the pools.
  void stop() {
    for (const OtherPart* other : others_) other->shutdown_now();
    std::vector<std::vector<Task>> unrun;
    unrun.reserve(pools_.size() + timetables_.size());
    for (const auto& pool : pools_) unrun.push_back(pool->shutdown_now());
    for (const auto& timetable : timetables_) unrun.push_back(timetable->shutdown_now());
    for (const auto& timetable : timetables_) timetable->async_work().runs().cancel_all();
    for (const auto& pool : pools_) pool->pending().cancel_all();
  }

  // Coroutines come last, since one pool's last task may set another's unwinding.
  bool ends_by(Instant deadline) {
    const auto left = [deadline] { return time_until(deadline); };
    return std::ranges::all_of(others_,
                               [&](auto* one) { return one->await_termination(left()); }) &&
           std::ranges::all_of(timetables_,
                               [&](auto& one) { return one->await_termination(deadline); }) &&
           std::ranges::all_of(pools_,
                               [&](auto& one) { return one->await_termination(deadline); }) &&
           std::ranges::all_of(
               pools_, [&](auto& one) { return one->pending().wait_while_advancing(deadline); });
  }

  void abandon() noexcept {
    for (const auto& pool : pools_) pool->abandon();
    for (const auto& timetable : timetables_) timetable->abandon();
    for (const OtherPart* other : others_) other->abandon();
  }

 private:
  void add(ThreadPool* pool) {
    pools_.push_back(PoolAccess::pool(*pool));
    if (pools_.back()->is_own_thread()) refuse_own_thread();
  }
  void add(Scheduler* scheduler) {
    const auto& timetable = timetables_.emplace_back(SchedulerAccess::timetable(*scheduler));
    timetable->refuse_if_inherited();
    if (timetable->runs_on_this_thread()) refuse_own_thread();
    if (timetable->pool_client().owns_pool())
      pools_.push_back(timetable->pool().shared_from_this());
  }
  void add(const OtherPart& other) { others_.push_back(&other); }

  [[noreturn]] static void refuse_own_thread() {
    throw std::logic_error(
        "crewpool: shutdown_within on a thread of one of its parts would wait for itself");
  }

  void set_group(const ShutdownGroup* group) noexcept {
    for (const auto& pool : pools_) pool->set_group(group);
    for (const auto& timetable : timetables_)
      timetable->set_group(group, group != nullptr ? group->cutoff : never);
  }

  std::optional<std::uint64_t> admissions_if_quiet() {
    std::uint64_t sum = 0;
    const auto is_quiet = [&](const auto& part) {
      const std::optional<std::uint64_t> admissions = part->admissions_if_quiet();
      sum += admissions.value_or(0);
      return admissions.has_value();
    };
    const auto has_ended = [](const OtherPart* other) {
      return other->await_termination(Duration::zero());
    };
    const bool all_are = std::ranges::all_of(others_, has_ended) &&
                         std::ranges::all_of(timetables_, is_quiet) &&
                         std::ranges::all_of(pools_, is_quiet);
    return all_are ? std::optional(sum) : std::nullopt;
  }

  std::vector<std::shared_ptr<Pool>> pools_;
  std::vector<std::shared_ptr<Timetable>> timetables_;
  std::vector<const OtherPart*> others_;
};

}  // namespace

bool shut_down_together(Duration budget, std::span<const ShutdownPart> parts) {
  confirm_start();
  budget = std::max(budget, Duration::zero());
  const Instant start = now();
  const Instant deadline = later_by(start, budget);
  const ShutdownGroup group{deadline == never ? never : deadline - (deadline - start) / 10};

  JointShutdown all(parts);
  all.drain(group);
  if (all.ends_by(group.cutoff)) return true;
  all.stop();
  // Idle threads need a moment to leave, even if the budget has none.
  constexpr std::chrono::milliseconds time_to_leave{20};
  if (all.ends_by(std::max(deadline, now() + time_to_leave))) return true;
  all.abandon();
  return false;
}

}  // namespace crewpool::detail
