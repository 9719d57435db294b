#include "future/coroutine_start.hpp"

#include <new>
#include <utility>

#include "platform/os.hpp"

namespace crewpool::detail {
namespace {

enum class ExitHook { missing, set, spent };
constinit thread_local ExitHook exit_hook = ExitHook::missing;

struct ConfirmAtExit final : os::ThreadOwned {
  ~ConfirmAtExit() override {
    exit_hook = ExitHook::spent;
    confirm_start();
  }
};

bool confirms_at_exit() noexcept {
  if (exit_hook != ExitHook::missing) return exit_hook == ExitHook::set;
  auto* hook = new (std::nothrow) ConfirmAtExit;
  if (hook == nullptr) return false;
  exit_hook = ExitHook::set;
  if (!os::delete_at_thread_exit(hook)) delete hook;
  return exit_hook == ExitHook::set;
}

}  // namespace

void remember_start(FutureState& coroutine) noexcept {
  confirm_start();
  // Otherwise it is left to the future, whose destructor at the latest confirms it.
  if (confirms_at_exit()) this_thread.started = another_ref(coroutine).detach();
}

void confirm_remembered_start() noexcept {
  while (const Ref<FutureState> coroutine{std::exchange(this_thread.started, nullptr)}) {
    coroutine->confirm_start();
  }
}

}  // namespace crewpool::detail
