#include "engine/layout/item_state.h"

#include <algorithm>

#include "engine/index/optimistic_read.h"
#include "sync/racy.h"

namespace slabcache::internal {
namespace {

// A writer holds a bucket for less than this many pauses, unless it has lost
// its CPU.
constexpr int kTriesForTag = 64;

// A caller may never end its lease, so a full cache keeps one only this long
// after it has lapsed.
constexpr int64_t kLongestLoadMs = int64_t{24} * 60 * 60 * 1000;

}  // namespace

TagRecord FindTag(const Core& core, const TagDigest& digest,
                  const Bucket* held) {
  const RacyReads racy;
  const uint64_t hash = core.items.Hash(BytesOf(digest));
  for (int tries = 0; tries < kTriesForTag; ++tries, Pause()) {
    const IndexState state = core.index.state();
    const Probe probe = {hash, state, core.index.CheckedHome(state, hash)};
    if (probe.home == nullptr || state.broken()) break;
    const OptimisticRead read(core.index, probe);
    TagRecord record;
    core.index.Find(*probe.home, hash, [&](Chunk chunk) {
      const Item item = core.items.At(chunk);
      if (item.kind() != Kind::kTag || !item.HasKey(BytesOf(digest)) ||
          core.IsFlushed(item)) {
        return false;
      }
      record = {chunk, TokenOfRecord(item)};
      return true;
    });
    if (probe.home == held || (!read.is_held() && read.Validate()))
      return record;
  }
  return {.is_certain = false};
}

ItemState StateOf(const Core& core, Item item, Time now, TagFinder find_tag) {
  const Extension extension(item);
  if (core.IsFlushed(item) || !extension.is_valid()) return ItemState::kDead;
  if (item.kind() == Kind::kTag) return ItemState::kNoValue;
  if (core.clock.HasPassed(item.deadline(), now) &&
      !extension.is_being_loaded()) {
    return ItemState::kDead;
  }
  for (size_t number = 0; number < extension.tag_count(); ++number) {
    const TagReference tag = extension.tag(number);
    const TagRecord record = find_tag(tag.digest);
    if (!record.is_certain) return ItemState::kUnknown;
    if (record.token != tag.token) return ItemState::kDead;
  }
  if (item.kind() == Kind::kLease) return ItemState::kNoValue;
  return core.clock.HasPassed(extension.FreshUntil(item.deadline()), now)
             ? ItemState::kStale
             : ItemState::kFresh;
}

ItemState UseTagsOf(const Core& core, Item item, Time now,
                    absl::FunctionRef<void(Chunk, ClassId)> use,
                    const Bucket* held) {
  return StateOf(core, item, now, [&](const TagDigest& digest) {
    const TagRecord record = FindTag(core, digest, held);
    if (record.chunk != kNoChunk)
      use(record.chunk, core.slabs.ClassOf(record.chunk));
    return record;
  });
}

bool IsNeededByLoad(const Core& core, Item item, Time now) {
  if (item.kind() == Kind::kTag)
    return core.tag_hints.MayBeLoading(DigestOfRecord(item));
  const LoadState load = Extension(item).load_state();
  // Checking the holder takes a system call, so only a lapsed lease pays it.
  return load.loaders != 0 &&
         (!core.clock.HasPassed(load.lapses_at, now) ||
          (load.holder != 0 &&
           core.participant.LivenessOf(load.holder) != Liveness::kDead));
}

Time ReclaimTime(Item item) {
  if (!IsExtended(item.kind())) return item.deadline();
  const LoadState load = Extension(item).load_state();
  if (load.loaders == 0) return item.deadline();
  return std::max(item.deadline(), After(std::min<Time>(load.lapses_at, kNever),
                                         kLongestLoadMs));
}

}  // namespace slabcache::internal
