// Promises between the library's parts. A user's call would hide their breach behind a lock or
// another ordering, so these go to the parts themselves.

#include "pool/slot_queue.hpp"
#include "scenarios/support.hpp"

namespace scenarios {
namespace {

SCENARIO(a_block_is_given_up_only_after_its_last_reader) {
  detail::BlockStore store;
  detail::Block& block = *store.take(nullptr);
  block.slots[0].put([] {});
  block.slots[1].put([] {});
  store.done_with(block, detail::Block::size - 1);
  const auto read = [&](std::size_t index) {
    block.slots[index].take();
    store.done_with(block, 1);
    detail::BlockStore::destroy(store.take(nullptr));
  };
  at_once([&] { read(0); }, [&] { read(1); });
}

SCENARIO(a_producer_that_takes_the_last_slot_finds_its_own_block, .late_loads_every = 1) {
  detail::SlotQueue queue;
  detail::Slot* const first = queue.claim(/*more=*/detail::Block::size).slot;
  for (std::uint32_t i = 2; i < detail::Block::size; ++i) queue.try_claim();
  at_once(
      [&] {
        const detail::Slot* last = queue.try_claim().slot;
        CHECK(last == nullptr || last == first + detail::Block::size - 1);
      },
      [&] {
        queue.end_lease();
        queue.claim(/*more=*/0);
      });
}

SCENARIO(a_count_never_finds_the_head_past_the_tail) {
  detail::SlotQueue queue;
  queue.set_open(true);
  queue.claim(/*more=*/1).slot->put([] {});
  at_once([&] { CHECK(queue.counts().entries >= 0); },
          [&] {
            queue.try_claim().slot->put([] {});
            detail::SlotQueue::Reader reader;
            for (int taken = 0; taken < 2;) {
              if (detail::Slot* slot = queue.try_take(reader).slot) taken += slot->take() ? 1 : 0;
            }
            queue.report(reader);
          });
}

// As a periodic job does between runs, it leaves the word as the canceller may have read it.
SCENARIO(a_canceller_sees_the_run_that_suspended_its_job) {
  struct Repeating final : detail::Holding<void, detail::Job> {
    void run_once() {
      if (!start()) return;
      ++runs;
      if (!suspend()) drop_body();
    }
    void perform(detail::CurrentTask&) noexcept override {}
    void drop_body() noexcept override { runs = -1; }
    int runs = 0;
  };
  Repeating job;
  at_once([&] { CHECK(job.cancel()); }, [&] { job.run_once(); });
  CHECK(job.runs == -1);
}

SCENARIO(a_listener_that_the_canceller_keeps_out_finds_the_future_settled) {
  struct Told final : detail::Listener {
    void notify() noexcept override { count.add(); }
    Count count;
  };
  Told of_result;
  Told of_body;
  Gate gate;
  ThreadPool pool(1);
  const Future<void> future = pool.submit([&] { gate.pass(); });
  detail::FutureState& state = detail::FutureAccess::state(future);
  gate.entered.await();
  using enum detail::Listener::Role;
  at_once([&] { CHECK(state.try_listen(of_result, until_settled) || state.settled()); },
          [&] { CHECK(state.cancel() && state.try_listen(of_body, until_finished)); });
  gate.opened.add();
  of_body.count.await();
}

}  // namespace
}  // namespace scenarios
