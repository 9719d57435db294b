// A cancellation that meets get(), co_await or a group, before, during or after the wait.

#include "scenarios/outcomes.hpp"

namespace scenarios {
namespace {

// What a body saw of two waits. Nobody ever sets the input of the second.
struct Waits {
  bool got_value = false;
  int cancellations = 0;
  bool cleaned_up = false;

  void check(bool value_was_set) const {
    CHECK(got_value == value_was_set && cancellations == 1 && cleaned_up);
  }
};

SCENARIO(a_task_gets_the_value_that_was_set_and_is_cancelled_once, .effort = 0.5) {
  Waits waits;
  Count started;
  Promise<Capture> promise;
  Promise<void> never_set;
  ThreadPool pool(expecting_no_error(1));
  Future<void> task = pool.submit([&, input = promise.get_future()]() mutable {
    started.add();
    try {
      waits.got_value = *input.get() == 1;
      never_set.get_future().get();
    } catch (const Cancelled&) {
      ++waits.cancellations;
    }
    waits.cleaned_up = *pool.submit(capture).get() == 1;
  });
  started.await();
  bool was_set = false;
  dawdle(50us);
  at_once([&] { CHECK(task.cancel_and_wait()); }, [&] { was_set = promise.set_value(capture()); });
  waits.check(was_set);
}

Future<void> wait_twice(ThreadPool& pool, Future<Capture> input, Waits& waits, Count& started) {
  if (model::choose(2) == 0) co_await resume_on(pool);
  Promise<void> never_set;
  started.add();
  try {
    waits.got_value = *co_await input == 1;
    co_await never_set.get_future();
  } catch (const Cancelled&) {
    ++waits.cancellations;
  }
  waits.cleaned_up = *co_await pool.submit(capture) == 1;
}

SCENARIO(a_coroutine_gets_the_value_that_was_set_and_is_cancelled_once, .effort = 0.5) {
  Waits waits;
  Count started;
  Promise<Capture> promise;
  ThreadPool pool(expecting_no_error(1));
  const auto start = [&] { return wait_twice(pool, promise.get_future(), waits, started); };
  Future<void> coroutine = model::choose(2) == 0 ? start() : pool.submit(start);
  started.await();
  bool was_set = false;
  dawdle(50us);
  at_once([&] { CHECK(coroutine.cancel_and_wait()); },
          [&] { was_set = promise.set_value(capture()); });
  waits.check(was_set);
}

// It ends only when it is asked to, and then writes to its parent's local.
auto borrowing(int& local) {
  return [&local](const std::stop_token& token) {
    await_stop(token);
    dawdle(20us);
    ++local;
  };
}

SCENARIO(a_cancelled_task_outlasts_what_it_waits_for, .effort = 0.5) {
  ThreadPool pool(expecting_no_error(one_or_two()));
  ThreadPool other(expecting_no_error(1));
  Future<void> task = pool.submit([&] {
    const Capture local = capture();
    if (model::choose(2) == 0) {
      Future<void> child = (model::choose(2) == 0 ? pool : other).submit(borrowing(*local));
      child.get();
    } else {
      TaskGroup group(model::choose(2) == 0 ? pool : other);
      group.spawn(borrowing(*local));
      group.wait();
    }
    model::fail("the wait of a cancelled task returned");
  });
  dawdle();
  CHECK(task.cancel_and_wait());
}

SCENARIO(a_cancelled_task_outlasts_its_parallel_loop, .effort = 0.25) {
  ThreadPool pool(expecting_no_error(2));
  Future<void> task = pool.submit([&] {
    std::vector<int> visits(3);
    parallel_for(pool, visits, [](int& count) {
      dawdle(20us);
      ++count;
    });
    CHECK(std::ranges::count(visits, 1) == 3);
  });
  dawdle(200us);
  if (!task.cancel_and_wait()) task.get();
}

Future<void> join_a_group(ThreadPool& pool, bool fails) {
  const Capture local = capture();
  TaskGroup group(pool);
  group.spawn(borrowing(*local));
  if (fails) group.spawn([] { throw Mishap(); });
  co_await group.join();
  model::fail("the join of a group that was stopped returned");
}

SCENARIO(a_join_outlasts_the_members_that_it_cancels, .effort = 0.25) {
  ThreadPool pool(expecting_no_error(one_or_two()));
  Future<void> joins = pool.submit([&] { return join_a_group(pool, /*fails=*/false); });
  dawdle();
  CHECK(joins.cancel_and_wait());
}

SCENARIO(a_join_gives_the_error_that_stopped_its_group, .effort = 0.25) {
  ThreadPool pool(expecting_no_error(2));
  try {
    join_a_group(pool, /*fails=*/true).get();
    model::fail("the error was lost");
  } catch (const Mishap&) {
    // Its one fate.
  }
}

SCENARIO(a_group_can_be_used_again_after_a_join_that_may_be_cancelled, .effort = 0.5) {
  int runs = 0;
  ThreadPool pool(expecting_no_error(1));
  TaskGroup group(pool);
  group.spawn([&] { ++runs; });
  Future<void> joined = group.join();
  dawdle(50us);
  CHECK(joined.cancel_and_wait() || runs == 1);
  runs = 0;
  group.spawn([&] { ++runs; });
  group.join().get();
  CHECK(runs == 1);
}

}  // namespace
}  // namespace scenarios
