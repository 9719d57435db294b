#pragma once

#include <crewpool/pool/options.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

#include "platform/os.hpp"
#include "platform/thread_settings.hpp"

namespace crewpool::detail {

// Starts a pool's threads, with the settings of the thread that constructed it. Thread-safe.
class ThreadStarter {
 public:
  using Inherited = std::unique_ptr<os::ThreadSettings>;

  explicit ThreadStarter(const PoolOptions& options) noexcept
      : options_(options), settings_(os::settings_for_workers(options.block_signals)) {}

  // Null, or an exception, if it fails. The new thread must call adopt_settings() with `inherited`.
  // With a factory it must wait for this call to return first, since that may still set it up.
  std::unique_ptr<os::Thread> start(std::function<void()> body, std::size_t stack_size,
                                    Inherited& inherited) const {
    std::unique_ptr<os::Thread> thread;
    os::with_signals_blocked(settings_, [&] {
      if (options_.thread_factory) {
        inherited = std::make_unique<os::ThreadSettings>(os::current_settings());
        thread = os::adopt([&] { return options_.thread_factory(std::move(body)); });
      } else {
        thread = os::start_thread(std::move(body), stack_size);
      }
    });
    return thread;
  }

  void adopt_settings(const Inherited& inherited) const noexcept {
    os::adopt_settings(settings_, inherited.get());
  }

 private:
  const PoolOptions& options_;
  const os::ThreadSettings settings_;
};

}  // namespace crewpool::detail
