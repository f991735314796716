#include "engine/items/item_sum.h"

#include <functional>
#include <string_view>

#include "engine/items/extension.h"
#include "xxhash.h"

namespace slabcache::internal {
namespace {

// Takes the parts of a value in order.
class Hasher {
 public:
  Hasher(Kind kind, std::string_view first_part, uint64_t value_size) {
    XXH3_64bits_reset(&state_);
    if (Extension(kind, first_part, value_size).is_loadable()) {
      (*this)(first_part.substr(0, Extension::kLoadStateOffset));
      first_part.remove_prefix(Extension::kLoadStateEnd);
    }
    (*this)(first_part);
  }

  void operator()(std::string_view part) {
    XXH3_64bits_update(&state_, part.data(), part.size());
  }

  uint64_t Finish(std::string_view key, uint32_t flags, Time deadline) {
    const uint64_t parts[] = {XXH3_64bits(key.data(), key.size()),
                              XXH3_64bits_digest(&state_), flags, deadline};
    return XXH3_64bits(parts, sizeof parts);
  }

 private:
  XXH3_state_t state_;
};

}  // namespace

uint64_t HashOf(const Draft& draft) {
  if (draft.kind == Kind::kLease) return 0;
  Hasher hasher(draft.kind, draft.value, draft.size());
  for (const std::string_view part : draft.more) hasher(part);
  return hasher.Finish(draft.key, draft.flags, draft.deadline);
}

uint64_t HashOf(const Items& items, const Item& item, Time deadline,
                std::string_view more) {
  if (item.kind() == Kind::kLease) return 0;
  const std::string_view first = item.first_part();
  Hasher hasher(item.kind(), first, item.value_size());
  items.ForEachPart(item, first.size(), item.value_size() - first.size(),
                    std::ref(hasher));
  hasher(more);
  return hasher.Finish(item.key(), item.flags(), deadline);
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
