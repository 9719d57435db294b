#include <crewpool/compose/watchlist.hpp>
#include <crewpool/platform/link.hpp>

#include <functional>
#include <memory>
#include <mutex>

#include "platform/wait_list.hpp"
#include "task/announcer.hpp"
#include "task/bell.hpp"
#include "task/coroutine_start.hpp"
#include "task/frontier.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): spinners keep off the lock's line
class Watchlist::Members {
 public:
  explicit Members(Mode mode) : mode_(mode) {}

  void abandon() noexcept {
    Lock lock(mutex_);
    while (!settled_.alone()) {
      Ref<FutureState> unread = take_settled();
      const Unlocked unlocked(lock);
      unread = {};
    }
    abandoned_ = true;
    leave(lock);
  }

  void add(Ref<FutureState>& future) {
    auto* member = new Member(*this, future);
    Lock lock(mutex_);
    untried_.push_back(*member);
    ++unsettled_;
    ++size_;
    if (worker_waits_) spread_news();  // it may be the only one to run this
    const bool too_late = cancelling();
    lock.unlock();
    if (too_late) member->future->cancel();
    if (!member->future->listen(*member)) member->on_settled();
  }

  Ref<FutureState> next(Instant deadline) {
    confirm_start();
    const bool helps = deadline == never && this_thread.home != nullptr;
    Lock lock(mutex_);
    while (settled_.alone() && unsettled_ > 0) {
      if (helps && !untried_.alone()) {
        // Newest first, while the pool's other workers take the oldest.
        Ref<FutureState> future = move_member(*untried_.previous(), tried_);
        const Unlocked unlocked(lock);
        std::exchange(future, {})->help();
      } else if (deadline == long_ago || !await_news(lock, deadline, helps)) {
        break;
      }
    }
    return settled_.alone() ? Ref<FutureState>() : take_settled();
  }

  std::size_t size() {
    const Lock lock(mutex_);
    return size_;
  }

  void cancel_all() noexcept {
    Lock lock(mutex_);
    cancelling_.store(mode_ == Mode::stop_at_failure, relaxed);
    for (Link* list : {&untried_, &tried_}) {
      while (!list->alone()) {
        Ref<FutureState> future = move_member(*list->previous(), doomed_);
        const Unlocked unlocked(lock);
        std::exchange(future, {})->cancel();
      }
    }
  }

  bool cancelling() const noexcept { return cancelling_.load(relaxed); }
  void reopen() noexcept { cancelling_.store(false, relaxed); }

 private:
  using Lock = std::unique_lock<Mutex>;

  struct Member final : Listener, Link, Recycled {
    Member(Members& list, Ref<FutureState>& state) : owner(list), future(std::move(state)) {}
    void on_settled() noexcept override { owner.receive(*this); }

    Members& owner;
    Ref<FutureState> future;
  };

  static Ref<FutureState> move_member(Link& link, Link& to) noexcept {
    link.unlink();
    to.push_back(link);
    return another_ref(*static_cast<Member&>(link).future);
  }

  Ref<FutureState> take_settled() noexcept {
    const std::unique_ptr<Member> member(static_cast<Member*>(settled_.next()));
    member->unlink();
    --size_;
    return std::move(member->future);
  }

  // False at the deadline.
  bool await_news(Lock& lock, Instant deadline, bool helps) {
    static constinit thread_local Spinner spinner;
    const auto has_news = [this, seen = news_.load(relaxed)] {
      return news_.load(relaxed) != seen;
    };
    worker_waits_ = worker_waits_ || helps;
    {
      const Unlocked unlocked(lock);
      Announcer::tell_postponed();
      if (spinner.spin_until(has_news)) return true;
    }
    const Instant start = now();
    // A group's members are plain tasks: one that could not be run here never can.
    if (helps && mode_ == Mode::hand_out_all) help_until(lock, has_news);
    const bool in_time = waiters_.wait_until(lock, deadline, has_news);
    spinner.slept_since(start);
    return in_time;
  }

  void help_until(Lock& lock, const std::function<bool()>& done) {
    FutureState::List goals;
    for (Link* link = tried_.next(); link != &tried_; link = link->next()) {
      goals.push_back(another_ref(*static_cast<Member*>(link)->future));
    }
    const Unlocked unlocked(lock);
    Frontier frontier(done);
    for (Ref<FutureState>& goal : std::exchange(goals, {})) frontier.aim_at(std::move(goal));
    while (!done()) {
      if (!frontier.advance()) frontier.advance_or_sleep();
    }
  }

  void spread_news() noexcept {
    news_.store(news_.load(relaxed) + 1, relaxed);
    waiters_.wake_all();
    if (std::exchange(worker_waits_, false) && mode_ == Mode::hand_out_all) Bell::ring();
  }

  void receive(Member& member) noexcept {
    const bool stops = mode_ == Mode::stop_at_failure;
    const Outcome outcome = member.future->outcome();
    if (stops && outcome == Outcome::value)
      member.future->drop_value();  // within the group's scope
    std::unique_ptr<Member> forgotten;
    Lock lock(mutex_);
    if (abandoned_ || (stops && outcome == Outcome::value)) forgotten.reset(&member);
    member.unlink();
    forgotten ? void(--size_) : settled_.push_back(member);
    if (stops && outcome == Outcome::failed) {
      const Unlocked unlocked(lock);  // it still counts as unsettled, which keeps the list alive
      cancel_all();
    }
    if (--unsettled_ == 0 || !forgotten) spread_news();
    leave(lock);
  }

  void leave(Lock& lock) noexcept {
    const bool last = abandoned_ && unsettled_ == 0;
    lock.unlock();
    if (last) delete this;
  }

  const Mode mode_;
  // Both are relaxed: they are hints, which the lock confirms.
  Atomic<bool> cancelling_{false};
  Atomic<std::uint32_t> news_{0};

  alignas(false_sharing_range) Mutex mutex_;  // guards the rest
  bool abandoned_ = false;
  bool worker_waits_ = false;
  std::size_t unsettled_ = 0;
  std::size_t size_ = 0;
  // Unsettled members move along these three, so that no pass over them starts again.
  Link untried_;
  Link tried_;
  Link doomed_;
  Link settled_;
  WaitList waiters_{mutex_};
};

Watchlist::Watchlist(Mode mode) : members_(new Members(mode)) {}
Watchlist::~Watchlist() { members_->abandon(); }

void Watchlist::add(Ref<FutureState> future) {
  try {
    members_->add(future);
  } catch (...) {
    future->cancel_and_wait();
    throw;
  }
}

Ref<FutureState> Watchlist::next(Instant deadline) { return members_->next(deadline); }
std::size_t Watchlist::size() const { return members_->size(); }
void Watchlist::cancel_all() noexcept { members_->cancel_all(); }
bool Watchlist::cancelling() const noexcept { return members_->cancelling(); }
void Watchlist::reopen() noexcept { members_->reopen(); }

}  // namespace crewpool::detail
