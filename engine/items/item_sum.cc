#include "engine/items/item_sum.h"

#include <algorithm>
#include <functional>
#include <string_view>

#include "engine/items/extension.h"
#include "xxhash.h"

namespace slabcache::internal {
namespace {

constexpr uint64_t kBlockSize = 4096;

// Adds up a hash of each block of a value, and one of all else about its item.
class Hasher {
 public:
  // `offset` is where a block starts. The blocks before it are left out.
  Hasher(std::string_view key, uint64_t offset)
      : key_hash_(XXH3_64bits(key.data(), key.size())), offset_(offset) {
    XXH3_64bits_reset(&block_);
  }

  // Takes the parts of the value in order.
  void operator()(std::string_view part) {
    while (!part.empty()) {
      const size_t size =
          std::min<uint64_t>(part.size(), kBlockSize - offset_ % kBlockSize);
      XXH3_64bits_update(&block_, part.data(), size);
      part.remove_prefix(size);
      offset_ += size;
      if (offset_ % kBlockSize == 0) EndBlock();
    }
  }
  // For the first part, which may hold runtime state. That counts as zeros.
  void Start(Kind kind, std::string_view part, uint64_t value_size) {
    if (Extension(kind, part, value_size).is_loadable()) {
      (*this)(part.substr(0, Extension::kLoadStateOffset));
      (*this)(BytesOf(LoadState{}));
      part.remove_prefix(Extension::kLoadStateEnd);
    }
    (*this)(part);
  }

  uint64_t offset() const { return offset_; }
  uint64_t Finish(uint32_t flags, Time deadline) {
    if (offset_ % kBlockSize != 0) EndBlock();
    const uint64_t numbers[] = {key_hash_, offset_, flags, deadline};
    return sum_ + XXH3_64bits(numbers, sizeof numbers);
  }

 private:
  void EndBlock() {
    const uint64_t numbers[] = {key_hash_, offset_,
                                XXH3_64bits_digest(&block_)};
    sum_ += XXH3_64bits(numbers, sizeof numbers);
    XXH3_64bits_reset(&block_);
  }

  const uint64_t key_hash_;
  uint64_t offset_;
  uint64_t sum_ = 0;
  XXH3_state_t block_;
};

uint64_t HashFrom(uint64_t offset, const Items& items, const Item& item,
                  Time deadline, std::string_view more) {
  if (item.kind() == Kind::kLease) return 0;
  Hasher hasher(item.key(), offset);
  if (offset == 0)
    hasher.Start(item.kind(), item.first_part(), item.value_size());
  items.ForEachPart(item, hasher.offset(), item.value_size() - hasher.offset(),
                    std::ref(hasher));
  hasher(more);
  return hasher.Finish(item.flags(), deadline);
}

}  // namespace

uint64_t HashOf(Draft draft) {
  if (draft.kind == Kind::kLease) return 0;
  Hasher hasher(draft.key, 0);
  hasher.Start(draft.kind, draft.value, draft.size());
  for (const std::string_view part : draft.more) hasher(part);
  return hasher.Finish(draft.flags, draft.deadline);
}

uint64_t HashOf(const Items& items, Item item, Time deadline) {
  return HashFrom(0, items, item, deadline, "");
}

uint64_t HashOfEnd(const Items& items, const Item& item, Time deadline,
                   std::string_view more) {
  const uint64_t last_block = item.value_size() / kBlockSize * kBlockSize;
  return HashFrom(last_block, items, item, deadline, more);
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
