// Says what each chunk holds, as the next user of the cache would find it.
#ifndef SLABCACHE_ENGINE_INSPECTION_CHUNK_READER_H_
#define SLABCACHE_ENGINE_INSPECTION_CHUNK_READER_H_

#include <atomic>
#include <chrono>
#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "engine/inspection/read_only_cache.h"
#include "engine/items/item.h"
#include "engine/layout/item_state.h"
#include "engine/recovery/scan.h"
#include "platform/thread.h"

namespace slabcache::inspection {

struct ChunkView {
  Chunk chunk;
  ClassId id;
  internal::Item item;
  ChunkState state;  // A piece of a chain has that of its head.
};

// A writer never leaves the stored format wrong, even if it stops halfway, but
// it can change it between two of a reader's loads. So a fault counts as damage
// only if `sees_fault` is true on every one of several tries.
template <typename Predicate>
bool IsPersistent(Predicate sees_fault) {
  constexpr int kTries = 12;
  for (int tries = 0; tries < kTries; ++tries) {
    if (!sees_fault()) return false;
    internal::Sleep(std::chrono::microseconds(8 << tries));
  }
  return true;
}

class ChunkReader {
 public:
  explicit ChunkReader(const ReadOnlyCache& cache);

  // The class of the page's items, or kNoClass.
  ClassId ClassOf(PageId page);
  ChunkView Read(Chunk chunk, ClassId id, internal::Item item);

  // Calls visit(ChunkView) for each cut chunk of a page of that class.
  template <typename Visit>
  void ForEachInPage(PageId page, ClassId id, Visit visit) {
    ScanPage(core_, page, id, [&](Chunk chunk, const internal::Item& item) {
      visit(Read(chunk, id, item));
    });
  }
  // The same for every page, for as long as proceed() is true.
  template <typename Visit, typename Proceed>
  void ForEach(Visit visit, Proceed proceed) {
    const internal::Geometry& geometry = core_.settings.geometry;
    for (PageId page = geometry.first_page;
         page < geometry.page_count && proceed(); ++page) {
      const ClassId id = ClassOf(page);
      if (id != kNoClass) ForEachInPage(page, id, visit);
    }
  }

  // The first damage met so far.
  const absl::Status& damage() const { return damage_; }
  // That, or else any that the file's checksum reveals.
  absl::Status DamageOrBrokenSeal() const {
    return damage_.ok() ? cache_.CheckSeal() : damage_;
  }

 private:
  void FindDuplicates();
  ChunkState StateOfHead(Chunk chunk, const internal::Item& item) const;
  internal::TagRecord FindTag(const internal::TagDigest& digest) const;
  ChunkState StateOfFaulty(const ChunkView& view, const char* fault);

  const ReadOnlyCache& cache_;
  const Core& core_;
  const bool is_flush_due_;
  // What a crash left for recovery: a write to redo, and items to drop.
  Chunk journaled_ = internal::kNoChunk;
  absl::flat_hash_set<Chunk> superseded_;
  // With no index, the tags are collected when the first is needed.
  mutable std::optional<
      absl::flat_hash_map<internal::TagDigest, internal::TagRecord>>
      tags_;
  absl::Status damage_;
};

// Whether no writer has reused the chunk since `item` was read from it. Any
// other item there would have another CAS token.
inline bool IsUnchanged(const internal::Item& item) {
  std::atomic_thread_fence(std::memory_order_acquire);
  const internal::Item after(item.start());
  return after.has_key() && after.cas() == item.cas();
}

}  // namespace slabcache::inspection

#endif  // SLABCACHE_ENGINE_INSPECTION_CHUNK_READER_H_
