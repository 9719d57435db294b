#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <optional>
#include <utility>

#include "platform/os.hpp"
#include "platform/thread_settings.hpp"

namespace crewpool::detail::os {
namespace {

// A thread inherits its creator's signal mask and timer slack. This is what the program had set,
// where the library has changed those, so that its changes go no further than they were meant to.
struct Original {
  std::optional<sigset_t> mask;
  int timer_slack = 0;
  bool passes_mask_on = false;  // inside with_signals_blocked()
};
constinit thread_local Original original;

constexpr int sharpest_slack = 1;  // 0 would mean the default

using SignalMask = ThreadSettings::SignalMask;
using CpuSets = std::array<cpu_set_t, 8>;

sigset_t current_mask() noexcept {
  sigset_t mask{};
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return mask;
}

// Faults must reach crash handlers, and SIGPROF must reach profilers.
sigset_t asynchronous_signals() noexcept {
  sigset_t signals{};
  sigfillset(&signals);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF}) {
    sigdelset(&signals, signal);
  }
  return signals;
}

// A new thread inherits its creator's mask, so there is no moment at which it takes a signal.
void start_with_blocked(const sigset_t& blocked, const std::function<void()>& start) {
  struct Restore {
    sigset_t mask{};
    const Original outer = original;
    ~Restore() {
      pthread_sigmask(SIG_SETMASK, &mask, nullptr);
      original = outer;
    }
  } previous;
  pthread_sigmask(SIG_BLOCK, &blocked, &previous.mask);
  original.mask = original.mask.value_or(previous.mask);
  original.passes_mask_on = true;
  start();
}

}  // namespace

ThreadSettings current_settings() noexcept {
  ThreadSettings settings;
  settings.blocked = std::bit_cast<SignalMask>(current_mask());
  if (CpuSets cpus{}; sched_getaffinity(0, sizeof cpus, cpus.data()) == 0) {
    settings.cpus = std::bit_cast<decltype(settings.cpus)>(cpus);
  }
  const int policy = sched_getscheduler(0);
  sched_param parameters{};
  if (policy != SCHED_OTHER) sched_getparam(0, &parameters);
  settings.policy_and_priority = {policy, parameters.sched_priority};
  settings.nice = getpriority(PRIO_PROCESS, 0);  // on Linux, the calling thread's
  settings.timer_slack = prctl(PR_GET_TIMERSLACK);
  get_float_mode(settings.float_mode);

  // The program has asked that new threads do not inherit this one's privileges.
  if (policy >= 0 && (policy & SCHED_RESET_ON_FORK) != 0) {
    const int plain = policy & ~SCHED_RESET_ON_FORK;
    settings.policy_and_priority = {
        plain == SCHED_BATCH || plain == SCHED_IDLE ? plain : SCHED_OTHER, 0};
    settings.nice = std::max(settings.nice, 0);
  }
  return settings;
}

ThreadSettings settings_for_workers(bool block_signals) noexcept {
  ThreadSettings settings = current_settings();
  sigset_t mask = original.mask.value_or(std::bit_cast<sigset_t>(settings.blocked));
  settings.blocked_by_program = std::bit_cast<SignalMask>(mask);
  sigaddset(&mask, SIGPIPE);
  if (block_signals) {
    const sigset_t asynchronous = asynchronous_signals();
    sigorset(&mask, &mask, &asynchronous);
  }
  settings.blocked = std::bit_cast<SignalMask>(mask);
  settings.blocks_signals = block_signals;
  if (original.timer_slack > 0) settings.timer_slack = original.timer_slack;
  return settings;
}

void adopt_settings(const ThreadSettings& wanted, const ThreadSettings* inherited) noexcept {
  const ThreadSettings own = current_settings();
  const auto needs = [&](auto setting) {
    return own.*setting != wanted.*setting &&
           (inherited == nullptr || own.*setting == inherited->*setting);
  };
  if (needs(&ThreadSettings::cpus)) {
    sched_setaffinity(0, sizeof(CpuSets), std::bit_cast<CpuSets>(wanted.cpus).data());
  }
  if (needs(&ThreadSettings::nice)) setpriority(PRIO_PROCESS, 0, wanted.nice);
  if (needs(&ThreadSettings::policy_and_priority)) {
    sched_param parameters{};
    parameters.sched_priority = wanted.policy_and_priority[1];
    sched_setscheduler(0, wanted.policy_and_priority[0], &parameters);
  }
  if (needs(&ThreadSettings::timer_slack) && wanted.timer_slack > 0) {
    prctl(PR_SET_TIMERSLACK, static_cast<unsigned long>(wanted.timer_slack));
  }
  if (inherited == nullptr || same_float_mode(own.float_mode, inherited->float_mode)) {
    set_float_mode(wanted.float_mode);
  }
  if (needs(&ThreadSettings::blocked)) {
    const auto mask = std::bit_cast<sigset_t>(wanted.blocked);
    pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  }
  original = {};
  if (wanted.blocks_signals) original.mask = std::bit_cast<sigset_t>(wanted.blocked_by_program);
}

void with_signals_blocked(const std::function<void()>& start) {
  start_with_blocked(asynchronous_signals(), start);
}

void with_signals_blocked(const ThreadSettings& wanted, const std::function<void()>& start) {
  start_with_blocked(std::bit_cast<sigset_t>(wanted.blocked), start);
}

std::function<void()> with_programs_settings(std::function<void()> body) {
  return [body = std::move(body), creator = original] {
    if (creator.passes_mask_on) {
      original.mask = creator.mask;
    } else if (creator.mask) {
      pthread_sigmask(SIG_SETMASK, &*creator.mask, nullptr);
    }
    if (creator.timer_slack > 0) {
      prctl(PR_SET_TIMERSLACK, static_cast<unsigned long>(creator.timer_slack));
    }
    body();
  };
}

void sharpen_timeouts() noexcept {
  original.timer_slack = prctl(PR_GET_TIMERSLACK);
  prctl(PR_SET_TIMERSLACK, static_cast<unsigned long>(sharpest_slack));
}

std::uintptr_t stack_end() noexcept {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  void* lowest = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<std::uintptr_t>(lowest);
}

}  // namespace crewpool::detail::os
