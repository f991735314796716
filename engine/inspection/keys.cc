// Copies keys out of pages, for grouping them.
#include <algorithm>
#include <random>

#include "engine/inspection/chunk_reader.h"
#include "engine/inspection/inspector.h"

namespace slabcache::inspection {
namespace {

// The start of the key that the chunk is used for, if any.
std::optional<std::string> KeyStartAt(const Core& core, Chunk chunk,
                                      ClassId id) {
  internal::Item item = core.items.At(chunk);
  if (item.kind() == internal::Kind::kPiece &&
      RecordedClassOfChunk(core, item.head()) == id) {
    item = core.items.At(item.head());
  }
  // Of all faults only this one can lead outside the item, and FindItemFault()
  // would walk a chain again for each of its pieces.
  if (!IsLive(item.kind()) || Overruns(core, item, id) || core.IsFlushed(item))
    return std::nullopt;
  std::string key(item.key().substr(0, kKeyStartSize));
  return IsUnchanged(item) ? std::optional(std::move(key)) : std::nullopt;
}

}  // namespace

static_assert(kKeyStartSize <= internal::kLongKeyStart);

std::vector<SampledKey> Inspector::SampleKeys(uint32_t count) const {
  const Core& core = cache_->core();
  auto for_each_page = [&](auto visit) {
    for (PageId page = core.settings.geometry.first_page;
         page < settings_.page_count; ++page) {
      const ClassId id = core.slabs.RecordedClass(page);
      if (id == kNoClass) continue;
      visit(page, id, uint64_t{core.slabs.CutChunks(page, id)},
            core.classes()[id].chunk_size);
    }
  };
  uint64_t all_chunks = 0;
  uint64_t all_bytes = 0;
  for_each_page([&](PageId, ClassId, uint64_t chunks, uint32_t size) {
    all_chunks += chunks;
    all_bytes += chunks * size;
  });
  const uint64_t step = all_chunks <= count ? 1 : all_bytes / count;

  std::vector<SampledKey> keys;
  // A fixed stride could fall in step with the order of an application's
  // writes.
  std::minstd_rand random;
  uint64_t unsampled = 0;
  for_each_page([&](PageId page, ClassId id, uint64_t chunks, uint32_t size) {
    unsampled += chunks * size;
    const uint64_t picks = std::min(chunks, unsampled / step);
    unsampled %= step;
    // Writers may have filled the cache since it was measured.
    for (uint64_t pick = 0; pick < picks && keys.size() / 2 < count; ++pick) {
      const uint64_t first = pick * chunks / picks;
      const uint64_t end = (pick + 1) * chunks / picks;
      const Chunk chunk =
          core.slabs.ChunkAt(page, id, first + random() % (end - first));
      if (std::optional<std::string> key = KeyStartAt(core, chunk, id)) {
        keys.push_back({*std::move(key), std::max<uint64_t>(step, size)});
      }
    }
  });
  return keys;
}

std::optional<std::string> Inspector::CopyKey(const PageInfo& page,
                                              uint32_t position) const {
  const Core& core = cache_->core();
  const internal::Item item =
      core.items.At(core.slabs.ChunkAt(page.page, page.id, position));
  std::string key;
  if (item.has_key() && item.cas() == page.chunks[position].cas &&
      FindItemFault(core, item, page.id) == nullptr &&
      AppendKey(core.items, item, key) && IsUnchanged(item)) {
    return key;
  }
  return std::nullopt;
}

}  // namespace slabcache::inspection
