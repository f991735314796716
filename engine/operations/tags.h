// Creating and invalidating tags; see engine/items/extension.h.
#ifndef SLABCACHE_ENGINE_OPERATIONS_TAGS_H_
#define SLABCACHE_ENGINE_OPERATIONS_TAGS_H_

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

#include "engine/items/extension.h"
#include "engine/layout/core.h"
#include "engine/write/entry.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

using TagNames = std::span<const slabcache_bytes>;

// Some tags, as they were at one time.
class Tags {
 public:
  // Gives each a record, unless it has one. Requires at most
  // SLABCACHE_MAX_TAGS.
  slabcache_status Take(Core& core, TagNames names);

  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(tags_.data()),
            count_ * sizeof(TagReference)};
  }
  // False if it is sure that none has been invalidated or evicted since.
  bool MayHaveEnded(const Entry& entry) const;
  // Whether a full -M cache may since have freed one, as no item had it yet.
  bool MayHaveBeenCollected(const Core& core) const {
    return collections_ != core.expiry.tag_collections();
  }

 private:
  std::array<TagReference, SLABCACHE_MAX_TAGS> tags_;
  size_t count_ = 0;
  uint32_t collections_ = 0;
};

slabcache_status Invalidate(Core& core, std::string_view name);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_TAGS_H_
