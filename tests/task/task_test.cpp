// A task as a value, and what travels with it: its context and the decorator's wrapper.

#include <array>
#include <cstdint>
#include <optional>
#include <set>

#include "support/support.hpp"

namespace crewpool::test {
namespace {

using namespace std::chrono_literals;

static_assert(!std::is_copy_constructible_v<Task> && std::is_nothrow_move_constructible_v<Task> &&
              std::is_nothrow_move_assignable_v<Task>);
static_assert(!Callable<int> && !Callable<void (*)(int)> && Callable<void (*)(std::stop_token)>);

TEST(Task, IsEmptyByDefaultAndFromAnEmptyFunction) {
  EXPECT_FALSE(Task());
  EXPECT_FALSE(Task(static_cast<void (*)()>(nullptr)));
  EXPECT_FALSE(Task(std::function<void()>()));
  EXPECT_TRUE(throws<std::bad_function_call>([] { Task()(); }));
}

TEST(Task, MemoryThatAThreadKeptSpareIsReusedOnceThatHasEnded) {
#ifdef CREWPOOL_SANITIZED
  GTEST_SKIP() << "AddressSanitizer would have no memory reused";
#endif
  const auto address_of_a_capture = [] {
    const void* address = nullptr;
    Task([&address, large = std::array<char, 300>()] { address = &large; })();
    return reinterpret_cast<std::uintptr_t>(address);
  };
  std::set<std::uintptr_t> addresses;
  for (int i = 0; i < 20; ++i) std::jthread([&] { addresses.insert(address_of_a_capture()); });
  EXPECT_EQ(addresses.size(), 1U);
}

TEST(Task, LetsExceptionsThroughAndCanRunAgain) {
  Task task = thrower("boom");
  EXPECT_TRUE(throws<std::runtime_error>(std::ref(task), "boom"));
  EXPECT_TRUE(throws<std::runtime_error>(std::ref(task), "boom"));
}

// Logs its runs and its end, and notices being moved by its bytes alone.
template <std::size_t Padding, std::size_t Alignment = alignof(void*)>
struct alignas(Alignment) Tracked {
  explicit Tracked(Log& to) : log(&to) {}
  Tracked(Tracked&& other) noexcept : log(std::exchange(other.log, nullptr)) {}
  ~Tracked() {
    if (log) log->add("gone");
  }
  void operator()() const {
    log->add(self == this && reinterpret_cast<std::uintptr_t>(self) % Alignment == 0 ? "ran"
                                                                                     : "misplaced");
  }

  Log* log;
  const Tracked* self = this;
  std::array<char, Padding> padding{};
};

void move_about_and_run(Task task) {
  Task second = std::move(task);
  EXPECT_FALSE(task);  // NOLINT(bugprone-use-after-move)
  task = std::move(second);
  task();
}

TEST(Task, KeepsSmallLargeAndOveralignedBodiesIntactAndDestroysThemOnce) {
  Log log;
  move_about_and_run(Tracked<32>(log));
  move_about_and_run(Tracked<33>(log));
  move_about_and_run(Tracked<1000>(log));
  move_about_and_run(Tracked<1, 256>(log));
  EXPECT_EQ(log.text(), "ran gone ran gone ran gone ran gone");
}

TEST(Task, AssignmentDestroysTheOldBodyUnlessItIsTheSame) {
  Log log;
  Task task = Tracked<32>(log);
  Task& same = task;
  task = std::move(same);
  task();
  task = Task();
  EXPECT_EQ(log.text(), "ran gone");
}

TEST(Task, OutsideAPoolGetsATokenThatNeverStops) {
  bool stoppable = true;
  Task([&](const std::stop_token& token) { stoppable = token.stop_possible(); })();
  EXPECT_FALSE(stoppable);
}

class Context : public testing::Test {
 public:
  std::string seen() const { return user.get() ? *user.get() : "unset"; }
  std::function<void()> reporter() {
    return [this] { log.add(seen()); };
  }

  ContextLocal<std::string> user;
  Log log;
  Gate gate;
};

TEST_F(Context, ScopesNestAndRestore) {
  EXPECT_EQ(seen(), "unset");
  {
    const auto outer = user.set("ann");
    {
      const auto inner = user.set("bob");
      EXPECT_EQ(seen(), "bob");
      std::jthread([this] { EXPECT_EQ(seen(), "unset"); }).join();
    }
    EXPECT_EQ(seen(), "ann");
  }
  EXPECT_EQ(seen(), "unset");
}

TEST_F(Context, ScopesOfDifferentLocalsMayEndInAnyOrder) {
  ContextLocal<int> request;
  std::optional first(user.set("ann"));
  std::optional second(request.set(7));
  first.reset();
  EXPECT_EQ(seen(), "unset");
  EXPECT_TRUE(request.get() && *request.get() == 7);
  second.reset();
  EXPECT_EQ(seen(), "unset");
  EXPECT_FALSE(request.get());
}

TEST_F(Context, IsCapturedAtSubmissionByEveryCallAndNeverLeaksToTheNextTask) {
  ThreadPool pool(1);
  occupy(pool, gate);
  {
    const auto scope = user.set("ann");
    pool.execute(reporter());
    pool.submit(reporter());
    pool.try_execute(reporter());
    pool.try_submit(reporter());
    pool.try_execute_for(patience, reporter());
    pool.try_submit_for(patience, reporter(), {.queue_deadline = patience});
  }
  pool.execute(reporter());
  gate.open();
  pool.wait_idle();
  EXPECT_EQ(log.text(), "ann ann ann ann ann ann unset");
}

TEST_F(Context, FollowsChildrenButNotTheThreadThatATaskStarted) {
  ThreadPool pool(1);
  {
    const auto scope = user.set("ann");
    pool.execute([&] { pool.execute(reporter()); });
  }
  pool.wait_idle();
  pool.submit(reporter()).get();
  EXPECT_EQ(log.text(), "ann unset");
}

TEST_F(Context, IsRestoredAfterATaskThatThrowsWithAScopeStillOpen) {
  std::optional<ContextLocal<std::string>::Scope> left_open;
  for (const bool on_caller : {false, true}) {
    ThreadPool pool({.core_threads = 1,
                     .queue_capacity = 0,
                     .when_full = WhenFull::caller_runs,
                     .on_error = log.error_handler()});
    if (on_caller) occupy(pool, gate);
    const auto scope = user.set("ann");
    pool.execute([&] {
      log.add(seen());
      left_open.emplace(user.set("bob"));
      throw std::runtime_error("boom");
    });
    EXPECT_EQ(seen(), "ann");
    if (on_caller) gate.open();
    pool.wait_idle();
    EXPECT_EQ(pool.stats().ran_on_caller, on_caller ? 1U : 0U);
    pool.submit(reporter()).get();
    left_open.reset();
    EXPECT_EQ(seen(), "ann");
  }
  EXPECT_EQ(log.text(), "ann boom ann ann boom ann");
}

TEST_F(Context, OfAWaitingWorkerIsHiddenFromTheTaskThatItRuns) {
  ThreadPool pool(1);
  pool.execute([&] {
    Future<void> child = pool.submit(reporter());
    const auto scope = user.set("parent");
    child.get();
    log.add(seen());
  });
  pool.wait_idle();
  EXPECT_EQ(log.text(), "unset parent");
}

TEST_F(Context, StaysWithTasksThatAreHandedBack) {
  std::vector<Task> tasks;
  ThreadPool pool({.core_threads = 1, .on_rejected = [&](Task task, ThreadPool&) {
                     tasks.push_back(std::move(task));
                   }});
  pool.pause();
  {
    const auto scope = user.set("ann");
    pool.execute(reporter());
    pool.submit(reporter());
    tasks = pool.shutdown_now();
    pool.execute(reporter());
    pool.submit(reporter());
  }
  const auto scope = user.set("bob");
  for (Task& task : tasks) task();
  EXPECT_EQ(log.text(), "ann ann ann ann");
  EXPECT_EQ(seen(), "bob");
}

TEST_F(Context, IsVisibleToHooksAndToTheDecoratorsWrapper) {
  ThreadPool pool({.core_threads = 1,
                   .decorator = [this](Task task) -> Task {
                     return [this, task = std::move(task)]() mutable {
                       log.add(seen());
                       task();
                     };
                   },
                   .before_task = reporter(),
                   .after_task = [this](const std::exception_ptr&) { log.add(seen()); }});
  const auto scope = user.set("ann");
  pool.execute(reporter());
  pool.submit(reporter());
  pool.wait_idle();
  EXPECT_EQ(log.entries(), Strings(8, "ann"));
}

TEST_F(Context, ValuesAreReleasedWhenTheirTaskEndsOrIsCancelled) {
  ContextLocal<std::shared_ptr<void>> session;
  ThreadPool pool(1);
  pool.pause();
  const auto submit_in = [&](const char* name) {
    const auto scope = session.set(on_destruction(log.adder(name)));
    return pool.submit(log.adder("ran"));
  };
  const Future<void> kept = submit_in("kept");
  Future<void> cancelled = submit_in("cancelled");
  cancelled.cancel();
  EXPECT_EQ(log.text(), "cancelled");
  pool.resume();
  pool.wait_idle();
  EXPECT_EQ(log.text(), "cancelled ran kept");
}

class Decorator : public testing::Test {
 public:
  // One worker and one place in the queue. The wrapper logs brackets round its task.
  PoolOptions options(WhenFull policy = WhenFull::block) {
    return {.core_threads = 1,
            .queue_capacity = 1,
            .when_full = policy,
            .decorator = [this, submitter = std::this_thread::get_id()](Task task) -> Task {
              EXPECT_EQ(std::this_thread::get_id(), submitter);
              ++decorated;
              return [this, task = std::move(task)]() mutable {
                log.add("(");
                task();
                log.add(")");
              };
            }};
  }

  int decorated = 0;
  Log log;
  Gate gate;
};

TEST_F(Decorator, WrapsEachTaskOnceOnItsSubmitter) {
  ThreadPool pool(options());
  pool.execute(log.adder("a"));
  pool.submit(log.adder("b"));
  pool.try_execute_for(patience, log.adder("c"));
  pool.try_submit_for(patience, log.adder("d"));
  pool.wait_idle();
  EXPECT_EQ(log.text(), "( a ) ( b ) ( c ) ( d )");
  EXPECT_EQ(decorated, 4);
}

TEST_F(Decorator, WrapsTasksThatRunOnTheCaller) {
  ThreadPool pool(options(WhenFull::caller_runs));
  pool.pause();
  gate.open();
  decorated -= static_cast<int>(fill(pool, gate));
  pool.execute(log.adder("a"));
  pool.submit(log.adder("b"));
  EXPECT_EQ(log.text(), "( a ) ( b )");
  EXPECT_EQ(decorated, 2);
}

TEST_F(Decorator, IsNotAppliedAgainWhenATaskDisplacesTheOldest) {
  ThreadPool pool(options(WhenFull::discard_oldest));
  occupy(pool, gate);
  Future<void> oldest = pool.submit(log.adder("a"));
  pool.execute(log.adder("b"));
  EXPECT_TRUE(throws<Rejected>([&] { oldest.get(); }));
  gate.open();
  pool.wait_idle();
  EXPECT_EQ(log.text(), "( ) ( b )");
  EXPECT_EQ(decorated, 3);
}

TEST_F(Decorator, ComesBeforeAdmissionExceptInTheTryForms) {
  PoolOptions with_handler = options();
  with_handler.on_rejected = [](Task task, ThreadPool&) { task(); };
  ThreadPool pool(with_handler);
  pool.shutdown();
  EXPECT_FALSE(pool.try_execute(log.adder("a")));
  EXPECT_FALSE(pool.try_submit(log.adder("b")));
  EXPECT_EQ(decorated, 0);
  pool.submit(log.adder("c")).get();
  EXPECT_EQ(log.text(), "( c )");
}

TEST_F(Decorator, WrapsATaskThatAWaitingWorkerRuns) {
  Future<void> child;
  ThreadPool pool(options());
  pool.execute([&] {
    gate.pass();
    child.get();
  });
  child = pool.submit(log.adder("child"));
  gate.open();
  pool.wait_idle();
  EXPECT_EQ(log.text(), "( ( child ) )");
}

TEST_F(Decorator, DoesNotSeeTheExceptionOfASubmittedTask) {
  ThreadPool pool(options());
  Future<void> future = pool.submit(thrower("boom"));
  pool.wait_idle();
  EXPECT_EQ(log.text(), "( )");
  EXPECT_TRUE(throws<std::runtime_error>([&] { future.get(); }, "boom"));
}

TEST_F(Decorator, DoesNotKeepAHandedBackTaskFromBeingCancelled) {
  ThreadPool pool(options());
  pool.pause();
  const Future<void> future = pool.submit(log.adder("a"));
  EXPECT_EQ(pool.shutdown_now().size(), 1U);
  EXPECT_TRUE(future.cancelled());
  EXPECT_EQ(log.text(), "");
}

TEST_F(Decorator, DoesNotHideARefusedTaskFromTheWorkerThatWaitsForIt) {
  const auto logging = [this](const char* name) {
    return [this, name](Task task) -> Task {
      return [this, name, task = std::move(task)]() mutable {
        log.add(name);
        task();
      };
    };
  };
  ThreadPool fallback({.core_threads = 1, .decorator = logging("fallback")});
  ThreadPool pool({.decorator = logging("first"), .on_rejected = [&](Task task, ThreadPool&) {
                     fallback.execute(std::move(task));
                   }});
  pool.shutdown();
  Future<bool> waited = fallback.submit([&] {
    Future<void> inner = pool.submit(log.adder("a"));
    const Background gives_up([&] { inner.wait_for(patience) || inner.cancel(); });
    inner.wait();
    return !inner.cancelled();
  });
  EXPECT_TRUE(waited.get());
  EXPECT_EQ(log.text(), "fallback fallback first a");
}

TEST_F(Decorator, DoesNotKeepAHandedBackTaskFromExpiring) {
  ThreadPool first(options());
  ThreadPool second(1);
  first.pause();
  second.pause();
  Future<void> future = first.submit(log.adder("a"));
  for (Task& task : first.shutdown_now()) second.execute(std::move(task), {.queue_deadline = 1ms});
  let_pass(1ms);
  second.resume();
  EXPECT_TRUE(throws<Expired>([&] { future.get(); }));
  EXPECT_EQ(log.text(), "");
}

TEST_F(Decorator, ThatIsSlowHoldsUpNoOtherSubmittersTask) {
  ThreadPool pool({.core_threads = 2, .prestart = true, .decorator = [this](Task task) {
                     if (++decorated == 1) gate.pass();
                     return task;
                   }});
  const Background slow([&] { pool.try_execute(log.adder("slow")); });
  gate.await_arrivals();
  pool.execute(log.adder("quick"));
  EXPECT_EQ(log.await(1), Strings{"quick"});
  gate.open();
}

TEST_F(Decorator, ThatNeverCallsItsTaskCancelsTheFuture) {
  ThreadPool pool({.core_threads = 1,
                   .decorator = [](Task task) -> Task { return [task = std::move(task)] {}; }});
  EXPECT_TRUE(throws<Cancelled>([&] { pool.submit(log.adder("a")).get(); }));
  EXPECT_EQ(log.text(), "");
}

TEST_F(Decorator, ThatThrowsOrReturnsNothingFailsTheSubmissionAndCostsNoPlace) {
  ThreadPool pool({.core_threads = 1, .queue_capacity = 2, .decorator = [this](Task task) {
                     if (++decorated <= 4) throw std::runtime_error("boom");
                     return decorated == 5 ? Task() : std::move(task);
                   }});
  EXPECT_TRUE(throws<std::runtime_error>([&] { pool.try_execute(log.adder("a")); }, "boom"));
  EXPECT_TRUE(throws<std::runtime_error>([&] { pool.try_submit(log.adder("b")); }, "boom"));
  EXPECT_TRUE(throws<std::runtime_error>([&] { pool.execute(log.adder("c")); }, "boom"));
  EXPECT_TRUE(throws<std::runtime_error>([&] { pool.submit(log.adder("d")); }, "boom"));
  EXPECT_TRUE(throws<std::invalid_argument>([&] { pool.execute(log.adder("e")); }, "decorator"));
  pool.wait_idle();
  EXPECT_EQ(fill(pool, gate), 3U);
  gate.open();
  EXPECT_EQ(log.text(), "");
}

TEST_F(Decorator, ThatStartsAJobElsewhereLeavesItCancellableWhileTheWrapperIsQueued) {
  Task diverted;
  ThreadPool pool({.core_threads = 1, .prestart = true, .decorator = [&](Task task) -> Task {
                     diverted = std::move(task);
                     return [] {};
                   }});
  pool.pause();
  Future<void> future = pool.submit(gate.blocker());
  const std::jthread elsewhere(std::ref(diverted));
  gate.await_arrivals();
  EXPECT_TRUE(future.cancel());
  gate.open();
  pool.shutdown();
  EXPECT_TRUE(pool.await_termination(patience));
}

}  // namespace
}  // namespace crewpool::test
