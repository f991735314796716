// Creating and invalidating tags; see engine/items/extension.h.
#ifndef SLABCACHE_ENGINE_OPERATIONS_TAGS_H_
#define SLABCACHE_ENGINE_OPERATIONS_TAGS_H_

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "engine/items/extension.h"
#include "engine/layout/core.h"
#include "engine/write/entry.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

using TagNames = std::span<const slabcache_bytes>;

// Some tags, as they were at one time.
class Tags {
 public:
  // Requires at most SLABCACHE_MAX_TAGS. They have no tokens yet.
  Tags(const Core& core, TagNames names);
  // Those of an item's tags that are in the set.
  Tags(const Extension& extension, TagSet set);

  std::span<TagReference> all() { return {tags_.data(), count_}; }
  std::span<const TagReference> all() const { return {tags_.data(), count_}; }
  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(tags_.data()), all().size_bytes()};
  }

  // Adds those of the others that it lacks, and returns where all of them are.
  // Empty if they would be too many.
  std::optional<TagSet> Add(const Tags& others);

 private:
  std::array<TagReference, SLABCACHE_MAX_TAGS> tags_;
  size_t count_ = 0;
};

// Mutate(), once each of the tags has a record and that record's token. It
// calls `refuse` instead if a -M cache has no room for the records. The TTL is
// for TimeForWrite().
slabcache_status MutateWithTags(
    Core& core, std::string_view key, int64_t ttl_ms, Tags& tags,
    absl::FunctionRef<Attempt(Entry&, Shortage&)> decide,
    absl::FunctionRef<slabcache_status(Entry&)> refuse);

slabcache_status Invalidate(Core& core, std::string_view name);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPERATIONS_TAGS_H_
