#include "engine/items/item_sum.h"

#include <string_view>

#include "xxhash.h"

namespace slabcache::internal {
namespace {

uint64_t Combine(const Draft& draft, uint64_t value_hash) {
  if (draft.kind == Kind::kLease) return 0;
  const uint64_t parts[] = {XXH3_64bits(draft.key.data(), draft.key.size()),
                            value_hash, draft.flags, draft.deadline};
  return XXH3_64bits(parts, sizeof parts);
}

uint64_t HashOfChain(const Items& items, const Item& head) {
  XXH3_state_t state;
  XXH3_64bits_reset(&state);
  XXH3_64bits_update(&state, &head.chain() + 1,
                     std::min(head.chain().size, kMaxChunkSize));
  items.ForEachPiece(head, head.value_size(), [&](Chunk, const Item& piece) {
    XXH3_64bits_update(&state, piece.part().data(), piece.part().size());
  });
  return XXH3_64bits_digest(&state);
}

}  // namespace

uint64_t HashOf(const Draft& draft) {
  return Combine(draft, XXH3_64bits(draft.value.data(), draft.value.size()));
}

uint64_t HashOf(const Items& items, const Item& item, Time deadline) {
  Draft draft = {item.key(), {}, item.flags(), deadline, item.kind()};
  if (item.chained()) return Combine(draft, HashOfChain(items, item));
  draft.value = item.value();
  return HashOf(draft);
}

void ItemSum::Change::Begin(Locker& locker, ItemSum& sum, uint64_t added,
                            uint64_t removed) {
  lock_.Acquire(locker, *sum.lock_);
  sum_ = &sum;
  locker_ = &locker;
  auto& [before, both, after] = sum.sums_;
  Store(both, before + added);
  Store(after, before + added - removed);
  ReleaseFence();
}

void ItemSum::Change::End() {
  if (!locker_->abandoned()) sum_->Set(sum_->sums_.back());
}

}  // namespace slabcache::internal
