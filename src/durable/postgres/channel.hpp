// Hints between processes, by NOTIFY on the channel crewpool_jobs.
//
// A payload is a hint, and then a newline and a mark of its sender, which has told its own
// listeners already. Other programs leave out the mark.
#pragma once

#include <array>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <thread>

#include "durable/postgres/server.hpp"

namespace crewpool::durable::detail::pg {

// Thread-safe. It hides every failure, since polling finds what a lost hint was about.
class Channel {
 public:
  using Deliver = std::function<void(std::span<const std::string> hints)>;

  explicit Channel(Server& server);
  Channel(const Channel&) = delete;
  ~Channel();

  void send(std::span<const std::string> hints, Steady::time_point deadline) noexcept;
  // The first call starts a thread, which listens on a connection of its own.
  void listen(Deliver deliver);

 private:
  void receive(const Deliver& deliver) const;

  Server& server_;
  const std::string mark_;
  std::mutex mutex_;                      // guards the start of the thread
  std::array<int, 2> stop_pipe_{-1, -1};  // written to stop the thread
  std::thread thread_;
};

}  // namespace crewpool::durable::detail::pg
