#include <crewpool/compose/watchlist.hpp>
#include <crewpool/platform/link.hpp>

#include <memory>
#include <mutex>

#include "platform/wait_list.hpp"
#include "task/announcer.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

class Watchlist::Members {
 public:
  explicit Members(Mode mode) : mode_(mode) {}

  ~Members() {
    while (!settled_.alone()) take_settled();
  }

  void abandon() noexcept {
    Lock lock(mutex_);
    abandoned_ = true;
    leave(lock);
  }

  void add(Ref<FutureState>& future) {
    auto* member = new Member(*this, future);
    Lock lock(mutex_);
    untried_.push_back(*member);
    ++unsettled_;
    ++size_;
    const bool too_late = cancelling();
    lock.unlock();
    if (too_late) member->future->cancel();
    if (!member->future->listen(*member)) member->on_settled();
  }

  Ref<FutureState> next(Instant deadline) {
    static constinit thread_local Spinner spinner;
    const bool helps = deadline == never && this_thread.home != nullptr;
    const auto has_answer = [this] { return !settled_.alone() || unsettled_ == 0; };
    Lock lock(mutex_);
    // Newest first, while the pool's other workers take the oldest.
    while (helps && !has_answer() && !untried_.alone()) {
      Ref<FutureState> future = move_member(*untried_.previous(), tried_);
      const Unlocked unlocked(lock);
      for (const auto helped = std::move(future); !helped->settled() && helped->help_along();) {
      }
    }
    if (!has_answer() && deadline != long_ago) {
      const std::uint32_t seen = answers_.load(relaxed);
      const Unlocked unlocked(lock);
      Announcer::tell_postponed();
      spinner.spin_until([&] { return answers_.load(relaxed) != seen; });
    }
    if (!has_answer()) {
      const Instant start = now();
      waiters_.wait_until(lock, deadline, has_answer);
      spinner.slept_since(start);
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

  void receive(Member& member) noexcept {
    const bool stops = mode_ == Mode::stop_at_failure;
    const Outcome outcome = member.future->outcome();
    const std::unique_ptr<Member> forgotten(stops && outcome == Outcome::value ? &member : nullptr);
    Lock lock(mutex_);
    member.unlink();
    forgotten ? void(--size_) : settled_.push_back(member);
    if (stops && outcome == Outcome::failed) {
      const Unlocked unlocked(lock);  // it still counts as unsettled, which keeps the list alive
      cancel_all();
    }
    if (--unsettled_ == 0 || !forgotten) {
      answers_.store(answers_.load(relaxed) + 1, relaxed);
      waiters_.wake_all();
    }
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
  Atomic<std::uint32_t> answers_{0};

  alignas(false_sharing_range) Mutex mutex_;  // guards the rest
  bool abandoned_ = false;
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
