#include "durable/postgres/channel.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "durable/backend.hpp"
#include "durable/text.hpp"

namespace crewpool::durable::detail::pg {
namespace {

std::string new_mark() {
  std::random_device device;
  return joined("\n", device(), "-", device());
}

}  // namespace

Channel::Channel(Server& server) : server_(server), mark_(new_mark()) {}

// Closing the pipe would not be enough, since a forked child may have it open too.
Channel::~Channel() {
  if (thread_.joinable()) {
    while (write(stop_pipe_[1], "", 1) < 0 && errno == EINTR) {
    }
    thread_.join();
  }
  for (const int end : stop_pipe_) {
    if (end >= 0) close(end);
  }
}

void Channel::send(std::span<const std::string> hints, Steady::time_point deadline) noexcept {
  static constexpr auto columns =
      std::to_array<Column>({{"hint", Type::text}, {"mark", Type::text}});
  try {
    Statement notify{.sql = "SELECT pg_notify('crewpool_jobs', hint || mark) FROM @rows",
                     .columns = columns};
    for (const std::string& hint : hints)
      notify.parameters.insert(notify.parameters.end(), {hint, mark_});
    server_.run(notify, deadline);
  } catch (const std::exception&) {
  }
}

void Channel::listen(Deliver deliver) {
  const std::lock_guard lock(mutex_);
  if (thread_.joinable()) return;
  if (stop_pipe_[0] < 0 && pipe2(stop_pipe_.data(), O_CLOEXEC) != 0) {
    throw std::system_error(errno, std::generic_category(), "crewpool: pipe");
  }
  thread_ = std::thread([this, deliver = std::move(deliver)] {
    constexpr int pause_ms = 1000;
    pollfd stop{stop_pipe_[0], POLLIN, 0};
    do {
      try {
        receive(deliver);
      } catch (const DatabaseError&) {
      }
    } while (poll(&stop, 1, pause_ms) <= 0);
  });
}

// Ends only by throwing.
void Channel::receive(const Deliver& deliver) const {
  const Steady::time_point deadline = deadline_after(std::chrono::seconds(30));
  Connection connection = server_.connect(deadline, stop_pipe_[0]);
  connection.run({"LISTEN crewpool_jobs"}, deadline);
  deliver(std::array{std::string(any_name)});  // for what was sent while nobody listened
  while (true) {
    std::vector<std::string> hints =
        connection.await_notifications(deadline_after(Duration::never()));
    std::erase_if(hints, [&](const std::string& payload) { return payload.ends_with(mark_); });
    for (std::string& payload : hints) payload.resize(std::min(payload.find('\n'), payload.size()));
    deliver(hints);
  }
}

}  // namespace crewpool::durable::detail::pg
