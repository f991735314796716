#include "engine/memory/expiry.h"

#include <algorithm>

#include "engine/layout/hints.h"
#include "engine/layout/item_state.h"
#include "engine/memory/eviction.h"
#include "engine/write/entry.h"
#include "sync/racy.h"

namespace slabcache::internal {
namespace {

constexpr uint32_t kChunksPerStep = 128;
constexpr uint32_t kHintsPerStep = 1024;
constexpr int64_t kHintsPerChunk = 8;  // Their relative cost.
constexpr int64_t kCreditPerReclaim = 16;
constexpr int64_t kCreditPerAllocation = 4;
constexpr int64_t kBaseCredit = 65536;

void AddDebt(Core& core, int64_t change) {
  Update(core.expiry.sweep().debt, [change](int64_t debt) {
    return std::max<int64_t>(debt + change, 0);
  });
}

// A flush leaves hints of 0, which are due even before the clock has moved.
bool IsDue(const Core& core, Time hint, Time now) {
  return hint == 0 || core.clock.HasPassed(hint, now);
}

bool HasWork(const Core& core, Time now) {
  const ExpiryHints::Sweep& sweep = core.expiry.sweep();
  if (Load(sweep.page) == kNoPage &&
      !IsDue(core, core.expiry.earliest(), now)) {
    return false;
  }
  return !core.policy.evicts() ||
         Load(sweep.debt) < kBaseCredit + core.slabs.allocated_item_chunks();
}

// Moves on to the next page that is due, and clears its hint for the survivors
// to renew. False if it has not found one yet.
bool FindDuePage(Core& core, Time now) {
  ExpiryHints::Sweep& sweep = core.expiry.sweep();
  if (sweep.page == kNoPage) {
    FetchAdd(sweep.laps, 1);
    core.expiry.BeginLap();
    sweep.removed_tags = core.tag_hints.TakeRemoved();
  }
  const PageId first = std::max(sweep.page, core.settings.geometry.first_page);
  const PageId end = std::min(first + kHintsPerStep, core.slabs.untouched());
  Time earliest = kNever;
  PageId page = first;
  for (; page < end; ++page) {
    const Time hint = core.expiry.of_page(page);
    if (IsDue(core, hint, now) ||
        (sweep.removed_tags & core.tag_hints.of_page(page)) != 0)
      break;
    earliest = std::min(earliest, hint);
  }
  core.expiry.LowerEarliest(earliest);
  AddDebt(core, (page - first) / kHintsPerChunk);
  Store(sweep.page, page < core.slabs.untouched() ? page : kNoPage);
  if (page >= end) return false;
  core.expiry.ClearPage(page);
  core.tag_hints.ClearPage(page);
  return true;
}

// The sweep will not come back to the item, so it waits for any writer that is
// in the bucket of one of its tags.
bool IsSurelyReclaimable(Session& session, const Item& item) {
  const Core& core = session.core();
  ItemState state = StateOf(core, item, session.now());
  if (state == ItemState::kUnknown) [[unlikely]] {
    state = StateOf(core, item, session.now(), [&](const TagDigest& digest) {
      const Entry entry(session,
                        core.index.Locate(core.items.Hash(BytesOf(digest))));
      return FindTag(core, digest, &entry.home());
    });
  }
  return IsReclaimable(core, item, state, session.now());
}

// Some chunks of one page, from `first` up to `end`.
struct Stretch {
  PageId page = kNoPage;
  ClassId id = kNoClass;
  uint32_t first = 0, end = 0;
  uint32_t lap = 0;
};

// Moves the sweep past its next chunks, which other threads then leave alone.
// If it gives a page, the caller counts among the sweepers.
Stretch ClaimNextChunks(Session& session) {
  Core& core = session.core();
  ExpiryHints::Sweep& sweep = core.expiry.sweep();
  const Lock lock(session, sweep.lock);
  // Another thread may have finished the sweep meanwhile.
  if (!HasWork(core, session.now()) ||
      (sweep.position == 0 && !FindDuePage(core, session.now()))) {
    return {};
  }
  FetchAdd(sweep.sweepers, 1);
  const PageId page = sweep.page;
  const ClassId id = core.slabs.ClassOfPage(page);
  const uint32_t cut =
      core.classes().HoldsItems(id) ? core.slabs.CutChunks(page, id) : 0;
  const uint32_t first = std::min(sweep.position, cut);
  const uint32_t end = std::min(first + kChunksPerStep, cut);
  sweep.position = end < cut ? end : 0;
  if (sweep.position == 0) StoreRelease(sweep.page, page + 1);
  return {page, id, first, end, Load(sweep.laps)};
}

}  // namespace

bool SweepExpired(Session& session, ClassId requester) {
  Core& core = session.core();
  if (!HasWork(core, session.now())) return false;
  const auto [page, id, first, end, lap] = ClaimNextChunks(session);
  if (page == kNoPage) return true;

  for (uint32_t position = first; position < end; ++position)
    Prefetch(core.items.Start(core.slabs.ChunkAt(page, id, position)));
  Chunk dead[kChunksPerStep];
  size_t found = 0;
  for (uint32_t position = first; position < end; ++position) {
    const RacyReads racy;
    const Chunk chunk = core.slabs.ChunkAt(page, id, position);
    const Item item = core.items.At(chunk);
    if (!item.has_key()) continue;
    if (IsSurelyReclaimable(session, item)) {
      dead[found++] = chunk;
    } else {
      NoteInPage(core, page, item);
    }
  }
  // A new lap may have passed the page before its tags were noted again.
  FullFence();
  if (Load(core.expiry.sweep().laps) != lap &&
      core.tag_hints.of_page(page) != 0) {
    NoteRemovedTags(core, core.tag_hints.of_page(page));
  }
  const uint32_t reclaimed =
      RemoveItems(session, {dead, found}, Removal::kOnlyDead);
  AddDebt(core, end - first - kCreditPerReclaim * reclaimed);
  if (reclaimed > 0 && id != requester) session.ReturnAll(id);
  ReleaseFence();
  FetchAdd(core.expiry.sweep().sweepers, -1);
  return true;
}

bool IsSweepUnderWay(const Core& core, Time now) {
  return LoadAcquire(core.expiry.sweep().sweepers) != 0 || HasWork(core, now);
}

void PayForSweep(Core& core, uint32_t chunks) {
  AddDebt(core, -kCreditPerAllocation * chunks);
}

}  // namespace slabcache::internal
