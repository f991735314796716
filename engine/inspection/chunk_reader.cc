#include "engine/inspection/chunk_reader.h"

#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "engine/inspection/live_index.h"
#include "engine/recovery/recovery.h"

namespace slabcache::inspection {
namespace {

using internal::Kind;

// A key is in two chunks if its writer died replacing it, or moving it out of
// the page that was being drained. Returns the hashes of all such keys, and of
// some others.
absl::flat_hash_set<uint64_t> PossibleDuplicates(const ReadOnlyCache& cache) {
  const Core& core = cache.core();
  // Without the runtime state that page is unknown, so a filter of one bit for
  // each hash finds the keys that may have been seen before.
  constexpr uint64_t kBytesOfCachePerBit = 4;
  std::vector<bool> seen(
      cache.has_runtime() ? 0 : core.settings.size() / kBytesOfCachePerBit);
  auto may_be_moving = [&](Chunk chunk, std::string_view key) {
    if (cache.has_runtime()) {
      return core.slabs.PageOf(chunk) == core.slabs.draining();
    }
    const size_t bit = core.items.Hash(key) % seen.size();
    const bool was_seen = seen[bit];
    seen[bit] = true;
    return was_seen;
  };
  absl::flat_hash_set<uint64_t> hashes;
  ScanChunks(core, [&](Chunk chunk, const internal::Item& item, ClassId) {
    if (IsReplaced(item.kind()) ||
        (item.has_key() && may_be_moving(chunk, item.key()))) {
      hashes.insert(core.items.Hash(item.key()));
    }
  });
  return hashes;
}

}  // namespace

ChunkReader::ChunkReader(const ReadOnlyCache& cache)
    : cache_(cache),
      core_(cache.core()),
      is_flush_due_(core_.IsFlushDue(cache.now())) {
  if (cache.condition() != Condition::kCrashed) return;
  journaled_ = core_.journal.target();
  FindDuplicates();
}

void ChunkReader::FindDuplicates() {
  const absl::flat_hash_set<uint64_t> hashes = PossibleDuplicates(cache_);
  if (hashes.empty()) return;
  // The keys are copied, since someone may open the file and change them.
  absl::flat_hash_map<std::string, Chunk> kept;
  ScanChunks(core_, [&](Chunk chunk, const internal::Item& item, ClassId) {
    if (!item.has_key() || !hashes.contains(core_.items.Hash(item.key()))) {
      return;
    }
    const auto [earlier, is_first] =
        kept.try_emplace(std::string(item.key()), chunk);
    if (is_first) return;
    superseded_.insert(Supersedes(item, core_.items.At(earlier->second))
                           ? std::exchange(earlier->second, chunk)
                           : chunk);
  });
}

ClassId ChunkReader::ClassOf(PageId page) {
  if (damage_.ok() &&
      IsPersistent([&] { return IsPageDamaged(core_, page); })) {
    damage_ = cache_.UnlessGrown(internal::PageDamage(page));
  }
  return core_.slabs.RecordedClass(page);
}

ChunkView ChunkReader::Read(Chunk chunk, ClassId id, internal::Item item) {
  if (chunk == journaled_) item = core_.journal.item();
  ChunkView view = {chunk, id, item, ChunkState::kFree};
  if (const char* fault = FindItemFault(core_, item, id)) [[unlikely]] {
    view.state = StateOfFaulty(view, fault);
  } else if (item.kind() != Kind::kPiece) {
    view.state = StateOfHead(chunk, item);
  } else if (RecordedClassOfChunk(core_, item.head()) == id) {
    const internal::Item head = core_.items.At(item.head());
    if (head.chained()) view.state = StateOfHead(item.head(), head);
  }
  return view;
}

ChunkState ChunkReader::StateOfHead(Chunk chunk,
                                    const internal::Item& item) const {
  if (!item.has_key() ||
      (!superseded_.empty() && superseded_.contains(chunk))) {
    return ChunkState::kFree;
  }
  if (item.kind() == Kind::kLease) return ChunkState::kLease;
  if (is_flush_due_ || core_.IsFlushed(item)) return ChunkState::kFlushed;
  if (item.kind() == Kind::kTag) return ChunkState::kTag;
  const internal::ItemState state = StateOf(
      core_, item, cache_.now(),
      [this](const internal::TagDigest& digest) { return FindTag(digest); });
  // If a tag's bucket is busy, the item is more likely to be live than not.
  return state == internal::ItemState::kFresh ||
                 state == internal::ItemState::kUnknown
             ? ChunkState::kLive
             : ChunkState::kExpired;
}

internal::TagRecord ChunkReader::FindTag(
    const internal::TagDigest& digest) const {
  if (HasLiveIndex(cache_)) return internal::FindTag(core_, digest);
  if (!tags_) {
    tags_.emplace();
    ScanChunks(core_, [this](Chunk chunk, const internal::Item& item, ClassId) {
      if (item.kind() != Kind::kTag || core_.IsFlushed(item)) return;
      (*tags_)[DigestOfRecord(item)] = {chunk, TokenOfRecord(item)};
    });
  }
  const auto found = tags_->find(digest);
  return found != tags_->end() ? found->second : internal::TagRecord{};
}

ChunkState ChunkReader::StateOfFaulty(const ChunkView& view,
                                      const char* fault) {
  if (!damage_.ok()) return ChunkState::kDamaged;
  const bool is_real = IsPersistent([&] {
    return RecordedClassOfChunk(core_, view.chunk) == view.id &&
           FindItemFault(core_, view.item, view.id) == fault &&
           core_.items.At(view.chunk) == view.item &&
           view.chunk != core_.journal.target();
  });
  if (!is_real) return ChunkState::kFree;
  damage_ = cache_.UnlessGrown(ItemDamage(core_, view.chunk, view.id, fault));
  return ChunkState::kDamaged;
}

}  // namespace slabcache::inspection
