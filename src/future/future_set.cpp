#include <crewpool/future/detail/current_task.hpp>
#include <crewpool/future/detail/future_set.hpp>
#include <crewpool/future/detail/holding.hpp>
#include <crewpool/platform/link.hpp>

#include <memory>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include "future/coroutine_start.hpp"
#include "future/followers.hpp"
#include "future/places.hpp"
#include "future/trampoline.hpp"
#include "future/wait_helper.hpp"
#include "platform/wait_list.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): spinners keep off the lock's line
class FutureSet::Members final : Listener {
 public:
  explicit Members(Mode mode) : mode_(mode) {}

  void retain() noexcept { references_.fetch_add(1, relaxed); }  // the caller's keeps it alive
  void unref() noexcept {
    if (references_.fetch_sub(1, acq_rel) == 1) delete this;  // pairs with the other owners
  }

  void abandon() noexcept {
    Lock lock(mutex_);
    abandoned_ = true;
    const Result unread = joins_.alone() ? std::exchange(result_, Outcome::value) : Result();
    while (!settled_.alone()) {
      Ref<FutureState> future = take_settled();
      const Unlocked unlocked(lock);
      future = {};
    }
    lock.unlock();
  }

  void add(Ref<FutureState>& future, bool may_have_inputs) {
    auto* member = new Member(*this, future, may_have_inputs);
    Lock lock(mutex_);
    untried_.push_back(*member);
    if (outstanding_++ == 0) retain();
    ++size_;
    if (worker_waits_) spread_news();  // it may be the only one to run this
    for (Link* link = joins_.next(); link != &joins_; link = link->next()) {
      static_cast<Waiter*>(link)->notify_watchers();
    }
    const bool too_late = cancelling();
    lock.unlock();
    if (too_late) member->future->cancel();
    if (!member->future->try_listen(*member, Listener::Role::until_settled)) member->notify();
  }

  // Until one has settled, for a queue, or none is left.
  Ref<FutureState> next(Instant deadline) noexcept {
    confirm_start();
    const bool helps = deadline == never && this_thread.pool != nullptr;
    Lock lock(mutex_);
    // A race is searched afresh at each call, which a large one cannot afford.
    constexpr std::size_t largest_race = 256;
    const bool is_race = mode_ == Mode::race && size_ <= largest_race;
    const bool follows = helps && !is_race && mode_ != Mode::group && followers_.serve_this_pool();
    while (settled_.alone() && outstanding_ > 0) {
      if (follows && !followed_.alone() && follow(static_cast<Member&>(*followed_.previous())))
        continue;
      if (follows && followers_.has_changed()) {
        followers_.help_once(lock);
      } else if (helps && !is_race && !untried_.alone()) {
        // Newest first, while the pool's other workers take the oldest.
        auto& newest = static_cast<Member&>(*untried_.previous());
        Ref<FutureState> future = move_member(newest, newest.may_have_inputs ? followed_ : tried_);
        const Unlocked unlocked(lock);
        if (WaitHelper::may_help(*future)) future->help();
        future = {};
      } else if (deadline == long_ago || !await_news(lock, deadline, helps, follows)) {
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
    cancelling_.store(mode_ == Mode::group, relaxed);
    for (Link* list : {&untried_, &tried_, &followed_, &watched_}) {
      while (!list->alone()) {
        Ref<FutureState> future = move_member(static_cast<Member&>(*list->previous()), cancelled_);
        const Unlocked unlocked(lock);
        std::exchange(future, {})->cancel();
      }
    }
  }

  bool cancelling() const noexcept { return cancelling_.load(relaxed); }

  Result take_result() noexcept {
    const Lock lock(mutex_);
    return take_result_locked();
  }

  Ref<FutureState> join() {
    Ref<Waiter> waiter(new Waiter(*this, /*cancels=*/true));
    Lock lock(mutex_);
    joins_.push_back(*waiter);
    if (outstanding_ == 0) finish_joins(lock);
    return waiter;
  }

 private:
  using Lock = std::unique_lock<Mutex>;

  struct Member final : Listener, Link, Recycled {
    Member(Members& set, Ref<FutureState>& state, bool has_inputs)
        : may_have_inputs(has_inputs), owner(set), future(std::move(state)) {}
    void notify() noexcept override { owner.receive(*this); }

    const bool may_have_inputs;
    bool has_settled = false;
    Members& owner;
    Ref<FutureState> future;
    Followers::Handle follower;
  };

  // A future whose inputs are the members: a join, or the next news for a waiting worker.
  class Waiter final : public Holding<void>, public Link, private Listener {
   public:
    Waiter(Members& set, bool cancels)
        : Holding(Stage::running), set_(another_ref(set)), cancels_(cancels) {}

   private:
    void list_inputs(Inputs& inputs) override { set_->list(inputs, /*all=*/cancels_); }
    bool needs_every_input() const noexcept override { return set_->mode_ == Mode::group; }

    // Groups may nest a million deep, so this goes through the trampoline.
    void on_stop(StateWord /*before*/) noexcept override {
      if (!cancels_) return;
      retain();
      Trampoline::notify(*this);
    }
    void notify() noexcept override {
      set_->cancel_joined(*this);
      unref();
    }

    const Ref<Members> set_;
    const bool cancels_;
  };

  static Ref<FutureState> move_member(Member& member, Link& to) noexcept {
    member.unlink();
    to.push_back(member);
    return another_ref(*member.future);
  }

  // False if there is no memory for that.
  bool follow(Member& member) noexcept {
    if (!followers_.add(member.follower, *member.future)) return false;
    member.unlink();
    watched_.push_back(member);
    return true;
  }

  // A follower has something for a worker to do. Called under the lock.
  void notify() noexcept override {
    if (worker_waits_) spread_news();
  }

  Ref<FutureState> take_settled() noexcept {
    const std::unique_ptr<Member> member(static_cast<Member*>(settled_.next()));
    member->unlink();
    --size_;
    return std::move(member->future);
  }

  Result take_result_locked() noexcept {
    Result result = std::exchange(result_, Outcome::value);
    const bool was_cancelled = cancelling_.exchange(false, relaxed);
    return was_cancelled && result.outcome() == Outcome::value ? Outcome::cancelled
                                                               : std::move(result);
  }

  void list(FutureState::Inputs& inputs, bool all) {
    std::vector<Ref<FutureState>> futures;
    Lock lock(mutex_);
    for (const Link* list : {&followed_, &watched_, &cancelled_, &untried_, &tried_}) {
      for (Link* link = list->next(); link != list && (all || list != &tried_);
           link = link->next()) {
        futures.push_back(another_ref(*static_cast<Member*>(link)->future));
      }
    }
    lock.unlock();
    const Event awaited = mode_ == Mode::group ? Event::finished : Event::settled;
    for (Ref<FutureState>& future : futures) inputs.add(std::move(future), awaited);
  }

  // The join counts as a member meanwhile, so that the group is not used again too early.
  void cancel_joined(Waiter& join) noexcept {
    Lock lock(mutex_);
    if (join.alone() || outstanding_ == 0) return;
    ++outstanding_;
    lock.unlock();
    cancel_all();
    lock.lock();
    leave(lock);
  }

  // False at the deadline.
  bool await_news(Lock& lock, Instant deadline, bool helps, bool follows) noexcept {
    static constinit thread_local Spinner spinner;
    const auto has_news = [this, seen = news_.load(relaxed)] {
      return news_.load(relaxed) != seen;
    };
    worker_waits_ = worker_waits_ || helps;
    {
      const Unlocked unlocked(lock);
      Trampoline::notify_postponed();
      if (spinner.spin_until(has_news)) return true;
    }
    const Instant start = now();
    const bool has_unwatched = !followed_.alone() || !untried_.alone() || !cancelled_.alone() ||
                               (!follows && !watched_.alone());
    if (helps && has_unwatched && !has_news()) help_until_news(lock);
    const bool in_time = sleepers_.wait_until(lock, deadline, has_news);
    spinner.slept_since(start);
    return in_time;
  }

  void help_until_news(Lock& lock) noexcept try {
    Ref<Waiter> news(new Waiter(*this, /*cancels=*/false));
    helpers_.push_back(*news);
    const Unlocked unlocked(lock);
    wait(*std::exchange(news, {}));
  } catch (const std::exception&) {
    // With no memory to follow the members, it can only sleep.
  }

  // A helper's future has no listener, so no user code runs.
  void spread_news(os::Whom whom = os::Whom::all) noexcept {
    news_.store(news_.load(relaxed) + 1, relaxed);
    if (whom == os::Whom::all) {
      worker_waits_ = false;
      sleepers_.wake_all();
    } else {
      sleepers_.wake_oldest();
    }
    while (!helpers_.alone()) {
      auto& helper = static_cast<Waiter&>(*helpers_.next());
      helper.unlink();
      helper.finish(Outcome::value);
    }
  }

  void receive(Member& member) noexcept {
    if (mode_ == Mode::group && !std::exchange(member.has_settled, true)) {
      count_result(*member.future);
      if (member.future->try_listen(member, Listener::Role::until_finished)) return;
    }
    std::unique_ptr<Member> gone;
    Lock lock(mutex_);
    member.unlink();
    Followers::remove(member.follower, lock);
    if (abandoned_ || mode_ == Mode::group) {
      gone.reset(&member);
      --size_;
    } else {
      settled_.push_back(member);
      spread_news(os::Whom::one);
    }
    leave(lock);
  }

  void count_result(FutureState& member) noexcept {
    if (member.outcome() == Outcome::value) return member.drop_value();  // within the group's scope
    Result result = member.take_result();
    const bool failed = result.outcome() == Outcome::failed;
    {
      const Lock lock(mutex_);
      if (result_.outcome() != Outcome::failed) std::swap(result_, result);
    }
    if (failed) cancel_all();
  }

  // Releases the lock. The members hold one reference between them.
  void leave(Lock& lock) noexcept {
    if (--outstanding_ > 0) return lock.unlock();
    spread_news();
    finish_joins(lock);
    unref();
  }

  // Releases the lock.
  void finish_joins(Lock& lock) noexcept {
    Link joins;
    joins.splice_back(joins_);
    Result result = joins.alone() ? Result() : take_result_locked();
    const Outcome for_the_others =
        result.outcome() == Outcome::value ? Outcome::value : Outcome::cancelled;
    lock.unlock();
    while (!joins.alone()) {
      auto& join = static_cast<Waiter&>(*joins.next());
      lock.lock();
      join.unlink();
      lock.unlock();
      join.finish(std::exchange(result, for_the_others));
    }
  }

  const Mode mode_;
  Atomic<std::size_t> references_{1};
  // Both are relaxed: they are hints, which the lock confirms.
  Atomic<bool> cancelling_{false};
  Atomic<std::uint32_t> news_{0};

  alignas(false_sharing_range) Mutex mutex_;  // guards the rest
  bool abandoned_ = false;
  bool worker_waits_ = false;
  std::size_t outstanding_ = 0;
  std::size_t size_ = 0;
  // Members move along these, so that no pass over them starts again.
  Link untried_;
  Link tried_;     // a waiting worker could not run it, and never will
  Link followed_;  // the same, but it may be able to run its inputs
  Link watched_;   // the same, and it has a follower
  Link cancelled_;
  Link settled_;
  Result result_ = Outcome::value;
  Link joins_;
  Link helpers_;
  WaitList sleepers_{mutex_};
  Followers followers_{mutex_, *this};
};

FutureSet::FutureSet(Mode mode) : members_(new Members(mode)) {}

FutureSet::~FutureSet() {
  members_->abandon();
  members_->unref();
}

void FutureSet::add(Ref<FutureState> future, bool may_have_inputs) {
  try {
    members_->add(future, may_have_inputs);
  } catch (...) {
    cancel_and_wait(*future);
    throw;
  }
}

std::size_t FutureSet::size() const { return members_->size(); }
void FutureSet::cancel_all() noexcept { members_->cancel_all(); }
Ref<FutureState> FutureSet::next(Instant deadline) { return members_->next(deadline); }
bool FutureSet::cancelling() const noexcept { return members_->cancelling(); }
void FutureSet::wait_until_empty() noexcept { members_->next(never); }
Result FutureSet::take_result() noexcept { return members_->take_result(); }
Ref<FutureState> FutureSet::join() { return members_->join(); }

}  // namespace crewpool::detail
