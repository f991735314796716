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
  Draft draft;  // Its value is empty unless values were asked for.
  slabcache_item item;
  uint64_t footprint;
  ClassId id;
};

class Listing {
 public:
  enum class Contents { kKeys, kKeysAndLeases, kKeysAndValues };

  Listing(std::string_view prefix, Contents contents)
      : prefix_(prefix), contents_(contents) {}

  // SLABCACHE_NOT_FOUND at the end. `listed` lasts until the next call, which
  // may have a later view of the cache.
  slabcache_status Next(Core& core, const Listed*& listed);

  // The share of the hashes that it has read, from 0 to 1.
  double progress() const { return static_cast<double>(position_) / kEnd; }

 private:
  static constexpr uint64_t kEnd = uint64_t{1} << 32;

  void LoadNextBatch(Session& session);
  // Returns where the bucket's range ends.
  uint64_t CopyBucket(Session& session, uint64_t position);
  void CopyItem(Session& session, Chunk chunk);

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
