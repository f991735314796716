#include "engine/recovery/check.h"

#include <bit>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/layout/tally.h"
#include "engine/recovery/recovery.h"
#include "engine/recovery/scan.h"
#include "engine/status_macros.h"

namespace slabcache::internal {
namespace {

template <typename... Parts>
absl::Status Fault(const Parts&... parts) {
  return absl::DataLossError(absl::StrCat(parts...));
}

// Every cut chunk must be claimed exactly once: by a list of free chunks, by
// the index, or by a chain.
class Checker {
 public:
  explicit Checker(const Core& core)
      : core_(core),
        slabs_(core.slabs),
        geometry_(core.settings.geometry),
        claimed_(geometry_.page_count),
        found_(core.classes().table_size()),
        heads_(core.classes().table_size()) {}

  absl::Status Run() {
    SLABCACHE_RETURN_IF_ERROR(CheckPages());
    SLABCACHE_RETURN_IF_ERROR(CheckPool());
    for (ClassId id = 1; id <= core_.classes().index_page_class(); ++id) {
      SLABCACHE_RETURN_IF_ERROR(CheckClass(id));
    }
    SLABCACHE_RETURN_IF_ERROR(CheckIndex());
    SLABCACHE_RETURN_IF_ERROR(CheckNothingLeaked());
    return CheckCounts();
  }

 private:
  absl::Status ChunkFault(Chunk chunk, std::string_view problem) const {
    if (!slabs_.InBounds(chunk))
      return Fault("a chunk outside the cache ", problem);
    return Fault("page ", slabs_.PageOf(chunk), ", chunk ", PositionOf(chunk),
                 " ", problem);
  }

  uint32_t PositionOf(Chunk chunk) const {
    const uint32_t size = core_.classes()[slabs_.ClassOf(chunk)].chunk_size;
    const uint64_t offset =
        uint64_t{chunk} * kChunkAlignment % geometry_.page_size;
    return size == 0 ? 0 : offset / size;
  }

  absl::Status Claim(Chunk chunk, ClassId id, std::string_view claimant) {
    if (slabs_.InBounds(chunk) && slabs_.ClassOf(chunk) == id) {
      const PageId page = slabs_.PageOf(chunk);
      const uint32_t position = PositionOf(chunk);
      if (position < claimed_[page].size() && !claimed_[page][position] &&
          slabs_.ChunkAt(page, id, position) == chunk) {
        claimed_[page][position] = true;
        return absl::OkStatus();
      }
    }
    return ChunkFault(chunk, absl::StrCat("is wrongly in ", claimant));
  }

  absl::Status ClaimFree(const ChunkList& list, ClassId id, PageId only_in) {
    Chunk chunk = list.head;
    for (uint32_t i = 0; i < list.count; ++i, chunk = slabs_.NextFree(chunk)) {
      SLABCACHE_RETURN_IF_ERROR(Claim(chunk, id, "a list of free chunks"));
      if (only_in != kNoPage && slabs_.PageOf(chunk) != only_in) {
        return ChunkFault(chunk, "is on another page's list of free chunks");
      }
      if (core_.classes().HoldsItems(id) &&
          core_.items.At(chunk).kind() != Kind::kFree) {
        return ChunkFault(chunk, "is listed as free, but is in use");
      }
    }
    return absl::OkStatus();
  }

  absl::Status CheckPages() {
    for (PageId page = 0; page < geometry_.page_count; ++page) {
      const ClassId id = slabs_.ClassOfPage(page);
      const ClassId recorded =
          page < geometry_.first_page ? kNoClass : slabs_.RecordedClass(page);
      if (id >= core_.classes().table_size() ||
          recorded != (core_.classes().HoldsItems(id) ? id : kNoClass) ||
          (id != kNoClass &&
           (page < geometry_.first_page || page >= slabs_.untouched()))) {
        return Fault("page ", page,
                     " is not of the class that its record says");
      }
      if (id == kNoClass) continue;
      const Slabs::Page& state = slabs_.page_state(page);
      const uint32_t cut = slabs_.CutChunks(page);
      if (cut > core_.classes()[id].chunks_per_page || state.allocated == 0 ||
          uint64_t{state.allocated} + state.free.count != cut) {
        return Fault("page ", page, " miscounts its chunks");
      }
      claimed_[page].resize(cut);
      found_[id].pages += 1;
      found_[id].used_chunks += state.allocated;
    }
    return absl::OkStatus();
  }

  absl::Status CheckPool() const {
    const Slabs::Pool& pool = slabs_.pool_state();
    uint64_t in_classes = 0;
    for (const ClassTally& tally : found_) in_classes += tally.pages;
    uint64_t usable = 0;
    uint64_t untouched = 0;
    const PageId end = core_.header().sizing.end_page;
    for (PageId page = geometry_.first_page; page < end; ++page) {
      if (slabs_.IsGap(page)) continue;
      ++usable;
      if (page >= pool.untouched) ++untouched;
    }
    uint64_t listed = 0;
    auto is_free = [&](PageId page) {
      ++listed;
      return page >= geometry_.first_page && page < pool.untouched &&
             !slabs_.IsGap(page) && slabs_.ClassOfPage(page) == kNoClass;
    };
    if (!pool.free.IsSound(slabs_.links(), end, is_free)) {
      return Fault("a page is wrongly in the pool");
    }
    if (IsHeld(pool.lock) || slabs_.end() != end || pool.untouched > end ||
        slabs_.usable_pages() != usable ||
        pool.free_pages != listed + untouched ||
        pool.free_pages + in_classes != usable) {
      return Fault("the pool miscounts its pages");
    }
    return absl::OkStatus();
  }

  absl::Status CheckClass(ClassId id) {
    const Slabs::Class& state = slabs_.class_state(id);
    const uint32_t per_page = core_.classes()[id].chunks_per_page;
    uint64_t spare = 0;
    auto is_open = [&](PageId page) {
      const uint32_t allocated = slabs_.page_state(page).allocated;
      spare += per_page - allocated;
      return slabs_.ClassOfPage(page) == id && allocated < per_page &&
             page != slabs_.draining();
    };
    if (!state.partial.IsSound(slabs_.links(), geometry_.page_count, is_open)) {
      return Fault("class ", id, " has a wrong list of pages with free chunks");
    }
    uint64_t expected = found_[id].pages * per_page - found_[id].used_chunks;
    const PageId draining = slabs_.draining();
    if (draining < geometry_.page_count && slabs_.ClassOfPage(draining) == id) {
      expected -= per_page - slabs_.page_state(draining).allocated;
    }
    if (IsHeld(state.lock) || state.pages != found_[id].pages ||
        state.allocated != found_[id].used_chunks || state.spare != spare ||
        spare != expected) {
      return Fault("class ", id, " miscounts its pages or chunks");
    }
    for (uint32_t number = 0; number < core_.writer_slots.count(); ++number) {
      SLABCACHE_RETURN_IF_ERROR(ClaimFree(
          core_.writer_slots.ChunkCachesOf(number)[id].free, id, kNoPage));
    }
    return absl::OkStatus();
  }

  absl::Status CheckIndex() {
    const Index& index = core_.index;
    const IndexState state = index.state();
    if (state.broken() || state.buckets() < Index::kFewestBuckets ||
        state.bits() != state.Resized(state.buckets()).bits() ||
        index.spare_buckets() < 0) {
      return Fault("the index's state is invalid");
    }
    for (uint32_t page = 0; page < index.pages(); ++page) {
      const auto* first = reinterpret_cast<const char*>(
          &index.BucketAt(page * index.buckets_per_page()));
      SLABCACHE_RETURN_IF_ERROR(
          Claim((first - slabs_.Address(kNoChunk)) / kChunkAlignment,
                core_.classes().index_page_class(), "the index"));
    }
    for (uint32_t number = 0; number < state.buckets(); ++number) {
      if (number + 1 < state.buckets()) {
        index.ForEach(index.BucketAt(number + 1),
                      [this](Chunk chunk) { core_.items.PrefetchKey(chunk); });
      }
      SLABCACHE_RETURN_IF_ERROR(CheckBucket(number));
    }
    return absl::OkStatus();
  }

  absl::Status CheckBucket(uint32_t number) {
    const Bucket& home = core_.index.BucketAt(number);
    if (IsHeld(home.version))
      return Fault("bucket ", number, " is left locked");
    for (const Bucket* bucket = &home; bucket != nullptr;
         bucket = core_.index.Next(*bucket)) {
      const int empty = std::popcount(SlotsWithByte(*bucket, Bucket::kEmpty));
      const SlotSet links = SlotsWithByte(*bucket, Bucket::kLink);
      if ((links != 0 && (links != 1U << Bucket::kLastSlot || empty != 0)) ||
          (bucket != &home && empty > Bucket::kSlots - 2)) {
        return Fault("bucket ", number, " has a malformed overflow chain");
      }
      for (size_t position = 0; position < Bucket::kSlots; ++position) {
        const BucketSlot slot = {bucket, position};
        if (slot.hash_byte() == Bucket::kEmpty) continue;
        SLABCACHE_RETURN_IF_ERROR(slot.hash_byte() == Bucket::kLink
                                      ? Claim(slot.chunk(),
                                              core_.classes().overflow_class(),
                                              "the index")
                                      : CheckItem(number, slot));
      }
    }
    return absl::OkStatus();
  }

  absl::Status CheckItem(uint32_t bucket, BucketSlot slot) {
    const Chunk chunk = slot.chunk();
    const ClassId id = RecordedClassOfChunk(core_, chunk);
    if (id == kNoClass) return ChunkFault(chunk, "is wrongly in the index");
    SLABCACHE_RETURN_IF_ERROR(Claim(chunk, id, "the index"));
    const Item item = core_.items.At(chunk);
    if (!item.has_key() || IsReplaced(item.kind())) {
      return ChunkFault(chunk, "is in the index, but is not live");
    }
    const uint64_t hash = core_.items.HashOfKey(item);
    const BucketSlot first = core_.index.Find(
        core_.index.BucketAt(bucket), hash,
        [&](Chunk other) { return core_.items.At(other).HasKey(item.key()); });
    if (core_.index.state().BucketFor(hash) != bucket || !first ||
        first.chunk() != chunk) {
      return ChunkFault(chunk, "has a key that a lookup would not find there");
    }
    if (!core_.policy.Tracks(chunk, id)) {
      return ChunkFault(chunk, "could never be evicted");
    }
    ++heads_[id];
    if (IsLive(item.kind()) && !core_.IsFlushed(item)) {
      found_[id].items += 1;
      found_[id].bytes += item.footprint();
    }
    absl::Status status;
    if (item.chained()) {
      core_.items.ForEachPiece(
          item, item.value_size(), [&](Chunk piece, const Item& contents) {
            status.Update(contents.head() == chunk
                              ? Claim(piece, id, "a chain")
                              : ChunkFault(piece, "names the wrong head"));
          });
    }
    return status;
  }

  absl::Status CheckNothingLeaked() {
    for (PageId page = geometry_.first_page; page < geometry_.page_count;
         ++page) {
      const ClassId id = slabs_.ClassOfPage(page);
      if (id == kNoClass) continue;
      SLABCACHE_RETURN_IF_ERROR(
          ClaimFree(slabs_.page_state(page).free, id, page));
      for (uint32_t position = 0; position < claimed_[page].size();
           ++position) {
        if (claimed_[page][position]) continue;
        return ChunkFault(slabs_.ChunkAt(page, id, position),
                          "is neither free nor reachable");
      }
    }
    return absl::OkStatus();
  }

  absl::Status CheckPolicy(ClassId id) const {
    const char* fault =
        core_.policy.FindFault(id, heads_[id], [&](Chunk chunk) {
          return RecordedClassOfChunk(core_, chunk) == id &&
                 core_.items.At(chunk).has_key();
        });
    return fault == nullptr ? absl::OkStatus()
                            : Fault("class ", id, " is damaged: ", fault);
  }

  absl::Status CheckCounts() const {
    const Tally tally = AddUp(core_);
    uint64_t allocated_chunks = 0;
    uint32_t surplus_classes = 0;
    for (ClassId id = 1; id <= core_.classes().count(); ++id) {
      if (tally.classes[id].items != found_[id].items ||
          tally.classes[id].bytes != found_[id].bytes) {
        return Fault("class ", id, " miscounts its items");
      }
      SLABCACHE_RETURN_IF_ERROR(CheckPolicy(id));
      allocated_chunks += found_[id].used_chunks;
      surplus_classes += slabs_.HasSurplus(id) ? 1 : 0;
    }
    const Slabs::Pool& pool = slabs_.pool_state();
    return pool.allocated_item_chunks == allocated_chunks &&
                   pool.surplus_classes == surplus_classes
               ? absl::OkStatus()
               : Fault("the pool miscounts the classes' chunks");
  }

  const Core& core_;
  const Slabs& slabs_;
  const Geometry& geometry_;
  std::vector<std::vector<bool>> claimed_;  // By page, then position.
  std::vector<ClassTally> found_;  // `used_chunks` counts the allocated.
  std::vector<uint64_t> heads_;
};

}  // namespace

absl::Status FindFault(const Core& core) {
  SLABCACHE_RETURN_IF_ERROR(FindStoredFault(core));
  SLABCACHE_RETURN_IF_ERROR(Checker(core).Run());
  if (core.item_sum.is_kept() && !core.item_sum.Matches(SumOfItems(core))) {
    return Fault("the items do not add up to their checksum");
  }
  return absl::OkStatus();
}

}  // namespace slabcache::internal
