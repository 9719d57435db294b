#include "checker/memory.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "checker/image.hpp"
#include "checker/late_loads.hpp"
#include "checker/report.hpp"
#include "checker/threads.hpp"

namespace model::memory {
namespace {

struct Access {
  const void* code;
  std::uint32_t time;
  std::uint8_t thread;
  std::uint8_t bytes;  // a bit each
  Kind kind;
};

// What is known of eight bytes.
struct Cell {
  std::uint8_t count;
  bool has_atomics;
  std::array<Access, relacy::most_threads + 2> accesses;
  std::array<relacy::History*, 8> histories;
};

// A place in the hash table of cells. It is empty unless it is of this execution.
struct Entry {
  std::uintptr_t number;
  std::uint32_t execution;
  std::uint32_t cell;
};

struct Block {
  std::byte* address;
  std::size_t size;
  const void* allocated_by;
  const void* freed_by;
  bool may_stay;
};

constexpr std::size_t cell_size = 8;
constexpr std::uint64_t freed_bytes = 0xDDDDDDDDDDDDDDDD;

std::array<Cell, 1U << 15U> cells;
std::uint32_t cells_used;
std::array<Entry, 1U << 16U> entries;
std::uint32_t execution = 0;
bool running = false;
std::vector<Block> blocks;
int static_initialisers = 0;

// Neighbours in memory stay neighbours in the table.
Entry& entry_for(std::uintptr_t address) {
  const std::uintptr_t number = address / cell_size;
  for (std::size_t index = number + ((number / 64 * 0x9E3779B97F4A7C15) >> 48U);; index += 67) {
    Entry& entry = entries[index % entries.size()];
    if (entry.execution != execution || entry.number == number) return entry;
  }
}

Cell* find_cell(std::uintptr_t address) {
  const Entry& entry = entry_for(address);
  return entry.execution == execution ? &cells[entry.cell] : nullptr;
}

void clear(Cell& cell) {
  cell.count = 0;
  cell.has_atomics = false;
}

Cell& add_cell(std::uintptr_t address) {
  if (cells_used == cells.size()) fail("the scenario uses too much memory");
  entry_for(address) = {address / cell_size, execution, cells_used};
  clear(cells[cells_used]);
  return cells[cells_used++];
}

[[noreturn]] void fail_between(const char* fault, const void* earlier, const void* later) {
  print_code("earlier:", earlier);
  print_code("later:  ", later);
  fail(fault);
}

bool conflict(Kind a, Kind b) { return ((a | b) & write) != 0 && (a & b & atomic_read) == 0; }

// Whether whatever conflicts with `old` conflicts with `fresh` too.
bool covers(const Access& fresh, const Access& old) {
  return (old.bytes & ~fresh.bytes) == 0 && (fresh.kind & write) >= (old.kind & write) &&
         (fresh.kind & atomic_read) <= (old.kind & atomic_read);
}

void record(Cell& cell, const Access& fresh, const std::size_t* clock) {
  std::uint8_t kept = 0;
  for (const Access& old : std::span(cell.accesses).first(cell.count)) {
    const bool ordered = old.thread == fresh.thread || old.time <= clock[old.thread];
    if (!ordered && (old.bytes & fresh.bytes) != 0 && conflict(old.kind, fresh.kind)) {
      fail_between("data race", old.code, fresh.code);
    }
    if (!ordered || !covers(fresh, old)) cell.accesses[kept++] = old;
  }
  if (kept == cell.accesses.size()) {
    std::ranges::shift_left(cell.accesses, 1);
    --kept;
  }
  cell.accesses[kept] = fresh;
  cell.count = ++kept;

  if (fresh.kind != write || !cell.has_atomics) return;
  for (unsigned byte = 0; byte < cell_size; ++byte) {
    if ((fresh.bytes >> byte) & 1) cell.histories[byte] = nullptr;
  }
}

void check_not_freed(const std::byte* address, const void* code) {
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, address - reinterpret_cast<std::uintptr_t>(address) % cell_size, cell_size);
  if (bytes != freed_bytes) return;
  for (const Block& block : blocks) {
    if (block.freed_by != nullptr && address >= block.address &&
        address < block.address + block.size) {
      fail_between("use after free", block.freed_by, code);
    }
  }
}

// Unless it is `kept`, an access is only checked against earlier ones.
void visit(const void* address, std::size_t size, Kind kind, const void* code, bool kept) {
  check_not_freed(static_cast<const std::byte*>(address), code);
  const std::size_t* clock = relacy::clock();
  const auto thread = static_cast<std::uint8_t>(current_thread());
  // A plain access is published no sooner than its thread's next operation.
  const auto time = static_cast<std::uint32_t>(clock[thread] + ((kind & atomic_read) != 0 ? 0 : 1));
  for (auto at = reinterpret_cast<std::uintptr_t>(address); size > 0;) {
    const std::size_t span = std::min(size, cell_size - at % cell_size);
    const auto bytes = static_cast<std::uint8_t>(((1U << span) - 1) << at % cell_size);
    if (Cell* cell = find_cell(at); cell != nullptr || kept) {
      record(cell != nullptr ? *cell : add_cell(at), {code, time, thread, bytes, kind}, clock);
    }
    at += span;
    size -= span;
  }
}

}  // namespace

void begin() {
  ++execution;
  cells_used = 0;
  running = true;
}

void end() {
  for (const Block& block : blocks) {
    if (block.freed_by != nullptr || block.may_stay) continue;
    print_code("allocated:", block.allocated_by);
    fail("leak");
  }
  running = false;
  for (const Block& block : blocks) std::free(block.address);
  blocks.clear();
}

void access(const void* address, std::size_t size, Kind kind, const void* code) {
  late_loads::note(reinterpret_cast<std::uintptr_t>(address) << 2U | kind);
  // What comes before the second thread starts can race with nothing.
  if (running && size > 0) visit(address, size, kind, code, threads_started() > 1);
}

relacy::History*& history_at(const void* address) {
  const auto at = reinterpret_cast<std::uintptr_t>(address);
  Cell* cell = find_cell(at);
  if (cell == nullptr) cell = &add_cell(at);
  if (!std::exchange(cell->has_atomics, true)) cell->histories = {};
  return cell->histories[at % cell_size];
}

void* allocate(std::size_t size, std::size_t alignment, const void* code) {
  size = (size / alignment + 1) * alignment;
  auto* address = static_cast<std::byte*>(std::aligned_alloc(alignment, size));
  if (!running) return address;
  forget(address,
         size);  // what libstdc++.so allocates is reused, and its strings reach the subject
  if (!image::holds(code)) return address;
  std::memset(address, 0xA5, size);
  blocks.push_back({address, size, code, nullptr, static_initialisers > 0});
  return address;
}

void deallocate(void* address, const void* code) {
  const auto block = running ? std::ranges::find(blocks, address, &Block::address) : blocks.end();
  if (block == blocks.end()) return std::free(address);
  // The standard library's own reference counts, as on an exception's text, go unseen.
  if (image::holds(code)) visit(address, block->size, write, code, false);
  block->freed_by = code;
  std::memset(address, freed_bytes & 0xFF, block->size);
}

void forget(const void* address, std::size_t size) {
  for (std::size_t offset = 0; offset < size; offset += cell_size) {
    if (Cell* cell = find_cell(reinterpret_cast<std::uintptr_t>(address) + offset)) clear(*cell);
  }
}

void count_static_initialisers(int change) { static_initialisers += change; }

}  // namespace model::memory
