// Serial executors that are full, purged, helped and shut down.

#include <crewpool/flow/serial_executor.hpp>

#include "scenarios/batch.hpp"

namespace scenarios {
namespace {

SCENARIO(a_submitter_that_a_serial_executor_blocks_gets_its_room) {
  ThreadPool pool(1);
  SerialExecutor serial(pool, {.capacity = 1 + model::choose(2)});
  serial.execute([] { dawdle(); });
  at_once([&] { CHECK(Batch(serial, 3).count_results() == 3); },
          [&] { Batch(serial, 2).cancel(); });
  pool.wait_idle();
  CHECK(serial.queued() == 0);
}

SCENARIO(a_strand_keeps_its_order_through_a_purge_and_a_pause) {
  int next = 0;
  ThreadPool pool(2);
  SerialExecutor serial(pool);
  Batch doomed;
  for (int i = 0; i < 3; ++i) {
    CHECK(serial.try_execute([&next, i] {
      CHECK(next++ == i);
      dawdle(50us);
    }));
    doomed.add(serial);
  }
  at_once([&] { doomed.cancel(); },
          [&] {
            pool.pause();
            dawdle();
            pool.resume();
          });
  pool.wait_idle();
  CHECK(next == 3 && serial.queued() == 0);
}

SCENARIO(a_waiting_worker_runs_the_strand_of_its_task) {
  int runs = 0;
  Count met;
  ThreadPool pool(2);
  SerialExecutor serial(pool);
  const auto count = [&] {
    ++runs;
    dawdle();
  };
  const auto waits = [&] {
    Future<void> own = serial.submit(count);
    serial.execute(count);
    own.get();
    met.add();
    met.await(2);  // so the strand is left to the other
  };
  pool.execute(waits);
  pool.execute(waits);
  pool.wait_idle();
  CHECK(runs == 4);
}

SCENARIO(a_serial_task_that_races_shutdown_runs_or_is_refused) {
  int runs = 0;
  Count accepted;
  ThreadPool pool(1);
  SerialExecutor serial(pool, {.capacity = 2});
  const auto offer_two = [&] {
    if (serial.try_execute([&] { ++runs; })) accepted.add();
    try {
      serial.execute([&] { ++runs; });
      accepted.add();
    } catch (const Rejected&) {
      CHECK(pool.state() != RunState::running);
    }
  };
  {
    const Thread ends([&] {
      dawdle(50us);
      pool.shutdown();
    });
    at_once(offer_two, offer_two);
  }
  pool.close();
  CHECK(std::cmp_equal(runs, accepted.read()) && serial.queued() == 0);
}

SCENARIO(shutdown_now_frees_the_submitter_that_a_serial_executor_blocks) {
  ThreadPool pool(1);
  SerialExecutor serial(pool, {.capacity = 2});
  if (model::choose(2) == 0) pool.pause();
  Batch batch;
  std::vector<Task> handed_back;
  at_once(
      [&] {
        try {
          batch.add(serial, 4);
        } catch (const Rejected&) {
          CHECK(pool.state() >= RunState::stop);
        }
      },
      [&] {
        dawdle();
        handed_back = pool.shutdown_now();
      });
  handed_back.clear();
  batch.count_results();
  pool.close();
  CHECK(serial.queued() == 0);
}

}  // namespace
}  // namespace scenarios
