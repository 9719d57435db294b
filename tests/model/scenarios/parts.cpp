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

SCENARIO(a_census_never_finds_the_head_past_the_tail) {
  detail::SlotQueue queue;
  queue.set_open(true);
  queue.claim(/*more=*/1).slot->put([] {});
  at_once([&] { CHECK(queue.census().entries >= 0); },
          [&] {
            queue.try_claim().slot->put([] {});
            detail::SlotQueue::Reader reader;
            for (int taken = 0; taken < 2;) {
              if (detail::Slot* slot = queue.try_take(reader).slot) taken += bool(slot->take());
            }
            queue.report(reader);
          });
}

SCENARIO(a_listener_that_the_canceller_keeps_out_finds_the_future_settled) {
  struct Told final : detail::Listener {
    void on_settled() noexcept override { count.add(); }
    Count count;
  };
  Told of_result;
  Told of_body;
  Gate gate;
  ThreadPool pool(1);
  Future<void> future = pool.submit([&] { gate.pass(); });
  detail::FutureState& state = detail::FutureAccess::state(future);
  gate.entered.await();
  at_once([&] { CHECK(state.listen(of_result) || state.settled()); },
          [&] { CHECK(state.cancel() && state.listen_for_body(of_body)); });
  gate.opened.add();
  of_body.count.await();
}

}  // namespace
}  // namespace scenarios
