#include "engine/memory/unused_tags.h"

#include <vector>

#include "absl/container/flat_hash_set.h"
#include "engine/items/extension.h"
#include "engine/memory/eviction.h"

namespace slabcache::internal {

bool ShouldFreeUnusedTags(const Core& core) {
  constexpr uint64_t kChunksVisitedPerTag = 64;
  return !core.policy.evicts() &&
         core.tag_hints.possibly_unused() * kChunksVisitedPerTag >
             core.slabs.allocated_item_chunks();
}

bool FreeUnusedTags(ExclusiveSession& session) {
  Core& core = session.core();
  if (!ShouldFreeUnusedTags(core)) return false;
  core.tag_hints.BeginCollection(session);
  std::vector<Chunk> records;
  absl::flat_hash_set<TagDigest> used;
  for (uint32_t number = 0; number < core.index.state().buckets(); ++number) {
    core.index.ForEach(core.index.BucketAt(number), [&](Chunk chunk) {
      const Item item = core.items.At(chunk);
      if (item.kind() == Kind::kTag) records.push_back(chunk);
      const Extension extension(item);
      for (size_t i = 0; i < extension.tag_count(); ++i)
        used.insert(extension.tag(i).digest);
    });
  }
  uint32_t freed = 0;
  for (const Chunk chunk : records) {
    if (!used.contains(DigestOfRecord(core.items.At(chunk))))
      freed += RemoveItems(session, {&chunk, 1}, Removal::kAny);
  }
  session.ReturnEverything();
  return freed > 0;
}

}  // namespace slabcache::internal
