#include "durable/reporter.hpp"

#include <cstdio>
#include <utility>

#include "durable/text.hpp"

namespace crewpool::durable::detail {

using namespace std::chrono_literals;

namespace {

void tell(const Reporter::OnError& on_error, const std::exception_ptr& error) noexcept {
  const auto print = [](const std::string& line) { std::fputs((line + "\n").c_str(), stderr); };
  if (!on_error) return print(message_of(error));
  try {
    on_error(error);
  } catch (...) {
    print("crewpool: on_error threw: " + escaped(message_of(caught())));
  }
}

}  // namespace

void Reporter::report(const std::exception_ptr& error) const noexcept { tell(*on_error_, error); }

// The exception is made where it is used, since ThreadSanitizer cannot see its reference count.
template <class Error>
void Reporter::report_later(std::string message) const {
  callbacks_.execute([on_error = on_error_, message = std::move(message)] {
    tell(*on_error, std::make_exception_ptr(Error(message)));
  });
}

void Reporter::job_failed(const std::string& message) const { report_later<JobFailed>(message); }

void Reporter::store_failed(const StoreError& error) {
  if (is_news(of_store_)) report_later<StoreError>(error.what());
}

void Reporter::pool_failed(const std::exception_ptr& error) {
  if (!is_news(of_pool_)) return;
  report_later<std::runtime_error>("crewpool: the pool did not take a job: " +
                                   escaped(message_of(error)));
}

// Successes do not end an outage here, since reads may succeed between writes that all fail.
bool Reporter::is_news(Failures& failures) {
  const Steady::time_point now = Steady::now();
  const std::lock_guard lock(mutex_);
  const bool is_new = failures.count++ == 0 || now - failures.last > 40s;
  failures.last = now;
  if (!is_new && now - failures.last_reported < 1min) return false;
  failures.last_reported = now;
  return true;
}

std::uint64_t Reporter::store_errors() const {
  const std::lock_guard lock(mutex_);
  return of_store_.count;
}

}  // namespace crewpool::durable::detail
