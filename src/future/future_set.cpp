// A thread that takes from an empty set sleeps until there is news: a member has settled, or there
// may be a task to run. A worker first tries to run each member itself, and then looks for tasks
// behind those that it could not run, in one of two ways:
//
// 1. It gives each such member a lasting helper. See member_helpers.hpp.
// 2. It waits for the news as for a future whose inputs are all the members. That looks at every
//    member again, so it is only for a race, for a second pool, or when memory is short.

#include <crewpool/future/detail/future_set.hpp>
#include <crewpool/future/detail/holding.hpp>
#include <crewpool/platform/link.hpp>

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "future/coroutine_start.hpp"
#include "future/member_helpers.hpp"
#include "future/trampoline.hpp"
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
    while (!settled_.alone()) {
      Ref<FutureState> future = take_settled();
      const Unlocked unlocked(lock);
      future = {};
    }
  }

  void add(Ref<FutureState>& future) {
    auto* member = new Member(*this, future);
    Lock lock(mutex_);
    untried_.push_back(*member);
    if (outstanding_++ == 0) retain();
    ++size_;
    if (worker_waits_) spread_news();  // it may be the only one to run this
    lock.unlock();
    if (!member->future->try_listen(*member, Listener::Role::until_settled)) member->notify();
  }

  // Until one has settled, or none is left.
  Ref<FutureState> next(Instant deadline) noexcept {
    confirm_start();
    const bool helps = deadline == never && this_thread.pool != nullptr;
    Lock lock(mutex_);
    // A race is searched afresh at each call, which a large one cannot afford.
    constexpr std::size_t largest_race = 256;
    const bool is_race = mode_ == Mode::race && size_ <= largest_race;
    const bool watches = helps && !is_race && helpers_.serve_this_pool();
    while (settled_.alone() && outstanding_ > 0) {
      if (watches && !tried_.alone() && watch(newest_in(tried_))) continue;
      if (watches && helpers_.has_changed()) {
        helpers_.help_once(lock);
      } else if (helps && !is_race && !untried_.alone()) {
        // Newest first, while the pool's other workers take the oldest.
        Ref<FutureState> future = move_member(newest_in(untried_), tried_);
        const Unlocked unlocked(lock);
        std::exchange(future, {})->try_help();
      } else if (deadline == long_ago || !await_news(lock, deadline, helps, watches)) {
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
    for (Link* list : {&untried_, &tried_, &watched_}) {
      while (!list->alone()) {
        Ref<FutureState> future = move_member(newest_in(*list), cancelled_);
        const Unlocked unlocked(lock);
        std::exchange(future, {})->cancel();
      }
    }
  }

 private:
  using Lock = std::unique_lock<Mutex>;

  struct Member final : Listener, Link, Recycled {
    Member(Members& set, Ref<FutureState>& state) : owner(set), future(std::move(state)) {}
    void notify() noexcept override { owner.receive(*this); }

    Members& owner;
    Ref<FutureState> future;
    MemberHelpers::Entry* helper = nullptr;
  };

  // The next news for a waiting worker, as a future whose inputs are the members.
  class Waiter final : public Holding<void>, public Link {
   public:
    explicit Waiter(Members& set) : Holding(Stage::running), set_(another_ref(set)) {}

   private:
    void list_inputs(Inputs& inputs) override { set_->list(inputs); }
    bool needs_every_input() const noexcept override { return false; }

    const Ref<Members> set_;
  };

  static Member& newest_in(Link& list) noexcept { return static_cast<Member&>(*list.previous()); }

  static Ref<FutureState> move_member(Member& member, Link& to) noexcept {
    member.unlink();
    to.push_back(member);
    return another_ref(*member.future);
  }

  // False if there is no memory for that.
  bool watch(Member& member) noexcept {
    member.helper = helpers_.add(*member.future);
    if (member.helper == nullptr) return false;
    member.unlink();
    watched_.push_back(member);
    return true;
  }

  // A member's helper has something for a worker to do. Called under the lock.
  void notify() noexcept override {
    if (worker_waits_) spread_news();
  }

  Ref<FutureState> take_settled() noexcept {
    const std::unique_ptr<Member> member(static_cast<Member*>(settled_.next()));
    member->unlink();
    --size_;
    return std::move(member->future);
  }

  void list(FutureState::Inputs& inputs) {
    std::vector<Ref<FutureState>> futures;
    Lock lock(mutex_);
    for (const Link* list : {&tried_, &watched_, &cancelled_, &untried_}) {
      for (Link* link = list->next(); link != list; link = link->next()) {
        futures.push_back(another_ref(*static_cast<Member*>(link)->future));
      }
    }
    lock.unlock();
    for (Ref<FutureState>& future : futures) inputs.add(std::move(future), Event::settled);
  }

  // False at the deadline.
  bool await_news(Lock& lock, Instant deadline, bool helps, bool watches) noexcept {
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
    const bool has_unwatched = !tried_.alone() || !untried_.alone() || !cancelled_.alone() ||
                               (!watches && !watched_.alone());
    if (helps && has_unwatched && !has_news()) help_until_news(lock);
    const bool in_time = sleepers_.wait_until(lock, deadline, has_news);
    spinner.slept_since(start);
    return in_time;
  }

  void help_until_news(Lock& lock) noexcept try {
    Ref<Waiter> news(new Waiter(*this));
    waiters_.push_back(*news);
    const Unlocked unlocked(lock);
    wait(*std::exchange(news, {}));
  } catch (const std::exception&) {
    // With no memory to follow the members, it can only sleep.
  }

  // A Waiter has no listener, so no user code runs.
  void spread_news(os::Whom whom = os::Whom::all) noexcept {
    news_.store(news_.load(relaxed) + 1, relaxed);
    if (whom == os::Whom::all) {
      worker_waits_ = false;
      sleepers_.wake_all();
    } else {
      sleepers_.wake_oldest();
    }
    while (!waiters_.alone()) {
      auto& waiter = static_cast<Waiter&>(*waiters_.next());
      waiter.unlink();
      waiter.finish(Outcome::value);
    }
  }

  void receive(Member& member) noexcept {
    std::unique_ptr<Member> gone;
    Lock lock(mutex_);
    member.unlink();
    if (member.helper != nullptr) MemberHelpers::remove(member.helper, lock);
    if (abandoned_) {
      gone.reset(&member);
    } else {
      settled_.push_back(member);
      spread_news(os::Whom::one);
    }
    if (--outstanding_ > 0) return;
    spread_news();
    lock.unlock();
    unref();  // the members hold one reference between them
  }

  const Mode mode_;
  Atomic<std::size_t> references_{1};
  Atomic<std::uint32_t> news_{0};  // relaxed: a hint, which the lock confirms

  alignas(false_sharing_range) Mutex mutex_;  // guards the rest
  bool abandoned_ = false;
  bool worker_waits_ = false;
  std::size_t outstanding_ = 0;
  std::size_t size_ = 0;
  // Members move along these, so that no pass over them starts again.
  Link untried_;
  Link tried_;    // a waiting worker could not run it, but may be able to run its inputs
  Link watched_;  // the same, and it has a helper
  Link cancelled_;
  Link settled_;
  Link waiters_;
  WaitList sleepers_{mutex_};
  MemberHelpers helpers_{mutex_, *this};
};

FutureSet::FutureSet(Mode mode) : members_(new Members(mode)) {}

FutureSet::~FutureSet() {
  members_->abandon();
  members_->unref();
}

void FutureSet::add(Ref<FutureState> future) {
  try {
    members_->add(future);
  } catch (...) {
    cancel_and_wait(*future);
    throw;
  }
}

std::size_t FutureSet::size() const { return members_->size(); }
void FutureSet::cancel_all() noexcept { members_->cancel_all(); }
Ref<FutureState> FutureSet::next(Instant deadline) { return members_->next(deadline); }

}  // namespace crewpool::detail
