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
  // Requires at most SLABCACHE_MAX_TAGS.
  Tags(const Core& core, TagNames names);

  // Gives each a record, unless it has one, and notes the record's token.
  slabcache_status TakeTokens(Core& core);
  // Whether they are, by name, the first `count` of an item's tags.
  bool AreFirstOf(const Extension& extension, size_t count) const;
  // Adds the item's other tags after these. False if they would be too many.
  bool AddThoseOf(const Extension& extension);

  size_t count() const { return count_; }
  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(tags_.data()),
            count_ * sizeof(TagReference)};
  }
  // False if it is sure that none has been invalidated or evicted since.
  bool MayHaveBeenRemoved(const Entry& entry) const;
  // Whether a full -M cache may since have freed one, as no item had it yet.
  bool MayHaveBeenCollected(const Core& core) const {
    return collections_ != core.tag_hints.collections();
  }

 private:
  std::array<TagReference, SLABCACHE_MAX_TAGS> tags_;
  size_t count_ = 0;
  uint32_t collections_ = 0;
};

slabcache_status Invalidate(Core& core, std::string_view name);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_TAGS_H_
