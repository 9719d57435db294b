#include "flow/strand_table.hpp"

#include "future/job_of.hpp"

namespace crewpool::detail {

std::pair<Strand*, bool> StrandTable::emplace(std::size_t key) {
  const auto [found, is_new] = strands_.try_emplace(key);
  if (is_new) found->second.key = key;
  return {&found->second, is_new};
}

std::pair<Strand*, bool> StrandTable::source_for(std::size_t key) {
  return is_limited_ ? std::pair(&backlog_, false) : emplace(key);
}

Strand& StrandTable::open() { return *emplace(++last_key_).first; }

Strand* StrandTable::find(std::size_t key) noexcept {
  if (is_limited_ && limit_ == 1 && size() == 1) return &strands_.begin()->second;
  const auto found = strands_.find(key);
  return found != strands_.end() ? &found->second : nullptr;
}

Strand::Awaited StrandTable::erase(Strand& strand) noexcept {
  Strand::Awaited awaited;
  if (!is_limited_ || size() == 1) awaited.swap(source_of(strand).awaited);
  strands_.erase(auto(strand.key));
  if (strands_.bucket_count() > 1024 && strands_.empty()) {
    strands_ = decltype(strands_)();  // rehash(0) would allocate
  }
  return awaited;
}

bool StrandTable::may_take(const Strand& strand) const noexcept {
  return strand.holder == nullptr && strand.waiting.empty() && (!is_limited_ || size() <= limit_);
}

Strand* StrandTable::claim_turn(std::size_t key, std::uint64_t number) noexcept {
  const auto found = strands_.find(key);
  if (found == strands_.end() || found->second.turn != number) return nullptr;
  found->second.turn = 0;
  return &found->second;
}

Strand* StrandTable::claim_turn_for(std::size_t key) noexcept {
  const auto claim = [](Strand& strand) { return std::exchange(strand.turn, 0) != 0; };
  if (Strand* own = find(key); own != nullptr && claim(*own)) return own;
  if (!is_limited_) return nullptr;
  for (auto& [other, strand] : strands_) {
    if (claim(strand)) return &strand;
  }
  return nullptr;
}

std::vector<Ref<FutureState>> StrandTable::holders(std::size_t key, const StrandHooks& through) {
  std::vector<Ref<FutureState>> all;
  const Strand* own = find(key);
  if (own != nullptr && own->held_through == &through) return all;
  all.reserve(is_limited_ ? size() : 1);
  const auto add = [&](const Strand& strand) {
    if (strand.holder != nullptr) all.push_back(another_ref(*strand.holder));
  };
  if (is_limited_) {
    for (const auto& [other, strand] : strands_) add(strand);
  } else if (own != nullptr) {
    add(*own);
  }
  return all;
}

void StrandTable::move_tombstones_to(TaskList& dead) noexcept {
  const auto purge = [&](Strand& strand) {
    TaskList all;
    all.append(strand.waiting);
    while (auto entry = all.pop()) {
      const JobRef* job = job_of(entry->task);
      (job != nullptr && job->is_tombstone() ? dead : strand.waiting).push(std::move(entry));
    }
  };
  purge(backlog_);
  for (auto& [key, strand] : strands_) purge(strand);
}

}  // namespace crewpool::detail
