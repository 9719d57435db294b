// The destructor of something that is destroyed while `end` is being settled cancels and waits.

#include <memory>
#include <utility>

#include "future/fixture.hpp"

namespace crewpool::test {
namespace {

class LastOwner : public Composition {
 protected:
  std::shared_ptr<void> owner_of(FutureBase& end) {
    return on_destruction([this, &end] { log.add(end.cancel_and_wait() ? "won" : "late"); });
  }
};

TEST_F(LastOwner, MayBeTheInputOfATimeoutThatExpires) {
  Scheduler scheduler(pool, {.clock = &clock});
  Promise<void> never;
  Future<void> end;
  end = never.get_future().then(pool, [owner = owner_of(end)] {}).with_timeout(scheduler, 5s);
  clock.advance(5s);
  EXPECT_EQ(log.text(), "late");
  EXPECT_EQ(fate_of(std::move(end)), "timed out");
}

TEST_F(LastOwner, MayBeTheContextOfATimeoutThatIsMet) {
  Scheduler scheduler(pool, {.clock = &clock});
  ContextLocal<std::shared_ptr<void>> session;
  Promise<void> in_time;
  Future<void> end;
  {
    const auto scope = session.set(owner_of(end));
    end = in_time.get_future().with_timeout(scheduler, 5s);
  }
  in_time.set_value();
  EXPECT_EQ(log.text(), "won");
}

TEST_F(LastOwner, MayBeTheContextOfATaskThatIsDropped) {
  ContextLocal<std::shared_ptr<void>> session;
  Future<void> end;
  pool.pause();
  {
    const auto scope = session.set(owner_of(end));
    end = pool.submit([] {});
  }
  pool.shutdown_now();
  EXPECT_EQ(log.text(), "won");
}

TEST_F(LastOwner, MayBeTheContextOfAStepThatIsSkipped) {
  ContextLocal<std::shared_ptr<void>> session;
  Promise<void> start;
  Future<void> end;
  {
    const auto scope = session.set(owner_of(end));
    end = start.get_future().then(pool, [] {});
  }
  start.cancel();
  EXPECT_EQ(log.text(), "won");
}

TEST_F(LastOwner, MayBeLeftBehindByAValueThatAStepPassesOn) {
  struct Lossy {
    explicit Lossy(std::shared_ptr<void> first) : owner(std::move(first)) {}
    Lossy(Lossy&& /*other*/) noexcept {}
    std::shared_ptr<void> owner;
  };
  Future<Lossy> end;
  const auto make = [&] { return pool.submit([&] { return Lossy(owner_of(end)); }); };
  for (const bool flattens : {false, true}) {
    pool.pause();
    end = flattens ? ready_future().then(pool, make)
                   : make().recover(pool, [](const std::exception_ptr&) { return Lossy(nullptr); });
    pool.resume();
    pool.wait_idle();
  }
  EXPECT_EQ(log.text(), "won won");
}

TEST_F(LastOwner, MayBeUsedUpInMakingAPromisesValue) {
  struct Source {
    operator int() { return std::exchange(owner, nullptr) ? 1 : 0; }
    std::shared_ptr<void> owner;
  };
  Promise<int> promise;
  auto end = promise.get_future();
  EXPECT_FALSE(promise.set_value(Source{owner_of(end)}));
  EXPECT_EQ(log.text(), "won");
}

TEST_F(LastOwner, MayBeTheLoserOfARace) {
  pool.pause();
  Promise<void> winner;
  Future<Winner<void>> end;
  end = when_any(winner.get_future(), pool.submit([owner = owner_of(end)] {}));
  winner.set_value();
  EXPECT_EQ(log.text(), "won");
}

TEST_F(LastOwner, MayLoseARace) {
  auto slow = pool.submit(slow_to_stop());
  started.pass();
  Promise<int> winner;
  Future<Winner<int>> end;
  auto queued = pool.submit([owner = owner_of(end)] { return 0; });
  end = when_any(winner.get_future(), std::move(queued), std::move(slow));
  const Background setter([&] { winner.set_value(1); });
  gate.await_arrivals();
  gate.open();
  EXPECT_EQ(log.await(2), (Strings{"won", "stopped"}));
}

TEST_F(LastOwner, MayBeAValueThatACancellationOvertakes) {
  struct Overtaken {
    operator std::shared_ptr<void>() { return end.cancel() ? std::move(value) : nullptr; }
    FutureBase& end;
    std::shared_ptr<void> value;
  };
  Promise<std::shared_ptr<void>> promise;
  auto end = promise.get_future();
  EXPECT_FALSE(promise.set_value(Overtaken{end, owner_of(end)}));
  EXPECT_EQ(log.text(), "late");
}

}  // namespace
}  // namespace crewpool::test
