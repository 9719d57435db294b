// Compiled once, and linked as a program and as the plug-in that it loads. Each holds the library.

#include <crewpool/pool/thread_pool.hpp>

#include <dlfcn.h>

#include <string_view>

namespace {

struct Objects {
  crewpool::ThreadPool pool{1};
  crewpool::ContextLocal<int> local;
  crewpool::Future<void> pending;
};

}  // namespace

// Uses the program's object of that name, or else only objects of its own.
extern "C" int use_in_plugin(std::string_view what, Objects& theirs) {
  if (what == "pool") theirs.pool.execute([] {});
  if (what == "context") static_cast<void>(theirs.local.get());
  if (what == "future") theirs.pending.wait();
  Objects own;
  const auto scope = own.local.set(0);
  return own.pool.submit([&] { return *own.local.get(); }).get();
}

int main(int /*count*/, char** arguments) {
  void* plugin = dlopen(arguments[1], RTLD_NOW);
  if (plugin == nullptr) return 2;
  auto* use = reinterpret_cast<decltype(&use_in_plugin)>(dlsym(plugin, "use_in_plugin"));
  Objects objects;
  objects.pool.pause();
  objects.pending = objects.pool.submit([] {});
  return use(arguments[2], objects);
}
