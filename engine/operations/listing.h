// Walks the keys while others write, in the order of
// engine/operations/hash_order.h, so that each hash is passed exactly once.
#ifndef SLABCACHE_ENGINE_OPERATIONS_LISTING_H_
#define SLABCACHE_ENGINE_OPERATIONS_LISTING_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/layout/core.h"
#include "engine/write/session.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

struct Listed {
  Draft draft;  // Its value is empty, except with Contents::kStored.
  slabcache_item item;
  ClassId id;
};

class Listing {
 public:
  enum class Contents {
    kKeys,
    kKeysInUse,  // Also those of leases and stale items.
    kStored,     // Fresh and stale items, as they are stored.
  };

  Listing(std::string_view prefix, Contents contents)
      : prefix_(prefix), contents_(contents) {}

  // SLABCACHE_NOT_FOUND at the end. `listed` lasts until the next call, which
  // may have a later view of the cache.
  slabcache_status Next(Core& core, const Listed*& listed) {
    if (next_ == batch_.size() || hash_seed_ != core.settings.hash_seed) {
      const slabcache_status status = Refill(core);
      if (status != SLABCACHE_OK) return status;
    }
    listed = &batch_[next_++];
    return SLABCACHE_OK;
  }

  // The share of the hashes that it has read, from 0 to 1.
  double progress() const { return static_cast<double>(position_) / kEnd; }

 private:
  static constexpr uint64_t kEnd = uint64_t{1} << 32;

  slabcache_status Refill(Core& core);
  // These are false if an item's state could not be learnt.
  bool LoadNextBatch(Session& session);
  // Advances `position` to where the bucket's range ends.
  bool CopyBucket(Session& session, uint64_t& position);
  bool CopyItem(Session& session, const Bucket& home, Chunk chunk);

  const std::string prefix_;
  const Contents contents_;
  uint64_t hash_seed_ = 0;
  uint64_t position_ = 0;  // The lowest reversed hash that is not yet listed.
  std::vector<Listed> batch_;
  std::string bytes_;  // The batch's keys and values, in order.
  size_t next_ = 0;
};

// Adds to `deleted`.
slabcache_status DeletePrefix(Core& core, std::string_view prefix,
                              uint64_t& deleted);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_LISTING_H_
