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

  // With `session`, the walk takes no writer slot of its
  // own.
  Listing(Core& core, std::string_view prefix, Contents contents,
          ExclusiveSession* session = nullptr)
      : core_(core), prefix_(prefix), contents_(contents), session_(session) {}

  // SLABCACHE_NOT_FOUND at the end. `listed` lasts until the next call.
  slabcache_status Next(const Listed*& listed);

  // Calls visit(const Listed&) for the rest, with no lock of its own held.
  template <typename Visit>
  slabcache_status ForEach(Visit visit) {
    const Listed* listed = nullptr;
    slabcache_status status = SLABCACHE_OK;
    while ((status = Next(listed)) == SLABCACHE_OK) visit(*listed);
    return status == SLABCACHE_NOT_FOUND ? SLABCACHE_OK : status;
  }

 private:
  static constexpr uint64_t kEnd = uint64_t{1} << 32;

  void LoadNextBatch(Session& session);
  // Returns where the bucket's range ends.
  uint64_t CopyBucket(Session& session, uint64_t position);
  void CopyItem(Session& session, Chunk chunk);

  Core& core_;
  const std::string prefix_;
  const Contents contents_;
  ExclusiveSession* const session_;
  uint64_t position_ = 0;  // The lowest reversed hash that is not yet listed.
  std::vector<Listed> batch_;
  std::string bytes_;  // The batch's keys and values, in order.
  size_t next_ = 0;
};

slabcache_status DeletePrefix(Core& core, std::string_view prefix,
                              uint64_t& deleted);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_LISTING_H_
