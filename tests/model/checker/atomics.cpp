#include "checker/atomics.hpp"

#include <array>
#include <cstring>

#include "checker/late_loads.hpp"
#include "checker/memory.hpp"
#include "checker/mutants.hpp"
#include "checker/relacy.hpp"
#include "checker/report.hpp"
#include "checker/threads.hpp"

namespace model {
namespace {

// One operation on a word. The word's own bytes always hold its latest value.
class Visit {
 public:
  Visit(Word word, Place at, const void* code)
      : address_(const_cast<void*>(word.address)), size_(word.size), at_(at), code_(code) {
    step(at.line);
    std::memcpy(&latest_, address_, size_);
    relacy::History*& history = memory::history_at(address_);
    if (history == nullptr) history = relacy::begin_history(latest_);
    history_ = history;
  }

  std::uint64_t latest() const { return latest_; }
  relacy::History& history() const { return *history_; }
  std::uint64_t cut_to_size(std::uint64_t value) const { return value & ~0ULL >> (64 - 8 * size_); }

  std::uint64_t load(std::memory_order order) const {
    return load_may_be_stale() ? relacy::load(history(), order)
                               : relacy::load_latest(history(), order);
  }

  std::uint64_t has_read(const char* what, std::uint64_t value) const {
    trace({current_thread(), value == latest_ ? what : "stale load", address_, value, at_.file,
           at_.line});
    memory::access(address_, size_, memory::atomic_read, code_);
    late_loads::after_read(history());
    return value;
  }

  void has_written(const char* what, std::uint64_t value) const {
    trace({current_thread(), what, address_, value, at_.file, at_.line});
    memory::access(address_, size_, memory::atomic_write, code_);
    std::memcpy(address_, &value, size_);
    late_loads::after_write(history(), value);
    // A late load's thread must be able to stop between this write and its use of the value.
    if (late_loads::in_a_copy()) step(at_.line);
  }

 private:
  void* address_;
  std::size_t size_;
  Place at_;
  const void* code_;
  std::uint64_t latest_ = 0;
  relacy::History* history_;
};

}  // namespace

std::uint64_t load(Word word, std::memory_order order, Place at) {
  const Visit visit(word, at, __builtin_return_address(0));
  order = ordering_at(at, "load", order);
  const std::uint64_t value = visit.has_read("load", visit.load(order));
  if (order != std::memory_order::relaxed) return value;
  return late_loads::after_relaxed_load(visit.history(), value, at);
}

void store(Word word, std::uint64_t value, std::memory_order order, Place at) {
  const Visit visit(word, at, __builtin_return_address(0));
  relacy::store(visit.history(), value, ordering_at(at, "store", order));
  visit.has_written("store", value);
}

std::uint64_t modify(Word word, Operation operation, std::uint64_t operand, std::memory_order order,
                     Place at) {
  constexpr std::array names{"exchange", "fetch_add", "fetch_sub", "fetch_and", "fetch_or"};
  const Visit visit(word, at, __builtin_return_address(0));
  const std::uint64_t old = visit.latest();
  const std::array results{operand, old + operand, old - operand, old & operand, old | operand};
  const auto index = static_cast<std::size_t>(operation);
  const std::uint64_t next = visit.cut_to_size(results[index]);
  relacy::replace(visit.history(), next, ordering_at(at, names[index], order));
  visit.has_written(names[index], next);
  return old;
}

std::uint64_t compare_exchange(Word word, std::uint64_t expected, std::uint64_t next,
                               std::memory_order success, std::memory_order failure, Place at) {
  const Visit visit(word, at, __builtin_return_address(0));
  if (visit.latest() == expected) {
    relacy::replace(visit.history(), next, ordering_at(at, "swap", success));
    visit.has_written("swap", next);
    return expected;
  }
  // One that fails is only a load.
  const std::memory_order order = ordering_at(at, "failed_swap", failure);
  const std::uint64_t found = visit.load(order);
  return visit.has_read("failed_swap",
                        found != expected ? found : relacy::load_latest(visit.history(), order));
}

bool fails_spuriously() { return choose(16) == 0; }

bool wait_on(Word word, std::uint64_t expected, std::int64_t deadline) {
  const Visit visit(word, Place("futex", 0), __builtin_return_address(0));
  if (visit.has_read("wait", visit.latest()) != expected || fails_spuriously()) return true;
  return sleep_on(const_cast<const void*>(word.address), deadline);
}

}  // namespace model
