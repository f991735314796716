#include "engine/memory/rebalancer.h"

#include <algorithm>

#include "engine/memory/eviction.h"
#include "engine/memory/expiry.h"
#include "engine/write/entry.h"
#include "sync/racy.h"

namespace slabcache::internal {
namespace {

// Passing a free chunk costs about this much less than moving an item.
constexpr int64_t kSkipsPerMove = 8;

bool IsPacking(const Core& core) {
  return core.slabs.draining() != kNoPage && !Load(core.page_move->evicts);
}

ClassId SurplusClass(const Core& core, ClassId needy) {
  if (!core.slabs.AnySurplus()) return kNoClass;
  for (ClassId id = 1; id <= core.classes().count(); ++id) {
    if (id != needy && core.slabs.HasSurplus(id)) return id;
  }
  return kNoClass;
}

Urgency UrgencyOf(Donors donors) {
  return donors == Donors::kAny ? Urgency::kForced : Urgency::kPatient;
}

// Makes sure that a page is draining, and that it is the best one.
Progress ChoosePage(Session& session, ClassId needy, Donors donors) {
  Core& core = session.core();
  Slabs& slabs = core.slabs;
  if (slabs.ClassOfPage(slabs.draining()) == needy) {
    // The class has become needy itself, and should use that page's chunks.
    if (donors != Donors::kOlder) slabs.EndDrain(session);
    return Progress::kStalled;
  }
  if (IsPacking(core)) return Progress::kAdvanced;

  ClassId donor = SurplusClass(core, needy);
  const bool evicts = donor == kNoClass;
  if (evicts) {
    if (donors == Donors::kSurplus) return Progress::kNoDonor;
    if (slabs.draining() != kNoPage) return Progress::kAdvanced;
    donor = core.policy.Donor(needy, UrgencyOf(donors));
    if (donor == kNoClass) return Progress::kNoDonor;
  }
  slabs.EndDrain(session);
  core.page_move->position = 0;
  Store(core.page_move->evicts, evicts);
  const PageId page = evicts ? core.policy.PageOfVictims(donor) : kNoPage;
  return slabs.BeginDrain(session, donor, page) ? Progress::kAdvanced
                                                : Progress::kStalled;
}

Item Peek(const Core& core, Chunk chunk) {
  const RacyReads racy;
  return core.items.At(chunk);
}

// Moves what is in up to `count` chunks from `position` on, as far as the
// writer slot's free chunks last. Returns how many chunks it has passed.
uint32_t RelocateRun(Session& session, PageId page, ClassId id,
                     uint32_t position, uint32_t count) {
  const Core& core = session.core();
  count = std::min<size_t>({count, session.free(id).count, kMostVictims});
  Chunk chunks[kMostVictims];
  Chunk heads[kMostVictims];
  size_t used = 0;
  for (uint32_t i = 0; i < count; ++i) {
    chunks[used] = core.slabs.ChunkAt(page, id, position + i);
    const Item item = Peek(core, chunks[used]);
    heads[used] = item.kind() == Kind::kPiece ? item.head() : chunks[used];
    if (item.kind() != Kind::kFree && core.slabs.InBounds(heads[used])) ++used;
  }
  Probe probes[kMostVictims];
  LocateAll(core, {heads, used}, probes);
  for (size_t i = 0; i < used; ++i) {
    Entry entry(session, probes[i]);
    if (!entry.FindChunk(heads[i]) || entry.class_id() != id) continue;
    if (core.IsDead(entry.item(), session.now())) {
      entry.Evict();
    } else {
      entry.Relocate(chunks[i]);
    }
  }
  return count;
}

// Evicts up to `bytes` of items, and moves up to as many. False if the page
// cannot be emptied just now.
bool Drain(Session& session, PageId page, ClassId id, Urgency urgency,
           uint64_t bytes) {
  const Core& core = session.core();
  const SizeClasses::Class& size = core.classes()[id];
  const uint32_t cut =
      std::min(core.slabs.CutChunks(page), size.chunks_per_page);
  uint32_t& position = core.page_move->position;
  auto evictions = static_cast<int64_t>(bytes / size.chunk_size + 1);
  int64_t moves = evictions;
  int64_t skips = kSkipsPerMove * moves;

  while (core.slabs.draining() == page && moves > 0 && skips > 0) {
    if (position >= cut) {
      session.ReturnFromIdleSlots(id);
      return core.slabs.draining() != page;
    }
    if (Peek(core, core.slabs.ChunkAt(page, id, position)).kind() ==
        Kind::kFree) {
      ++position;
      --skips;
      continue;
    }
    if (session.free(id).count > 0 ||
        session.Refill(id, size.batch, Slabs::Growth::kForbidden) > 0) {
      const uint32_t passed =
          RelocateRun(session, page, id, position,
                      std::min<int64_t>(cut - position, moves));
      position += passed;
      moves -= passed;
      continue;
    }
    if (!core.page_move->evicts) return false;
    if (evictions <= 0) break;
    // Expired items go first. A caller in urgent need has already swept.
    if (urgency == Urgency::kPatient && SweepExpired(session, id)) {
      evictions -= size.batch;
      continue;
    }
    const uint32_t wanted = std::min(
        {size.batch, cut - position, static_cast<uint32_t>(evictions)});
    const uint32_t evicted = Evict(session, id, wanted, urgency);
    if (evicted == 0) {
      // All that is left may be free chunks that other writer slots hold.
      if (urgency == Urgency::kForced) session.ReturnFromIdleSlots(id);
      return core.slabs.draining() != page;
    }
    evictions -= evicted;
  }
  return true;
}

Progress Step(Session& session, ClassId needy, Donors donors, uint64_t bytes) {
  Slabs& slabs = session.core().slabs;
  if (slabs.usable_pages() > 0) return Progress::kAdvanced;
  const Progress chosen = ChoosePage(session, needy, donors);
  if (chosen != Progress::kAdvanced) return chosen;

  const PageId page = slabs.draining();
  const ClassId id = slabs.ClassOfPage(page);
  if (!slabs.classes().HoldsItems(id)) return Progress::kAdvanced;
  // Some of the writer slot's own chunks may be in the page.
  session.ReturnAll(id);
  const bool going = Drain(session, page, id, UrgencyOf(donors), bytes);
  session.ReturnAll(id);
  if (slabs.draining() != page) {
    session.Count(Event::kPageMoved);
    PageMove& move = *session.core().page_move;
    Store(move.promised, move.evicts);
  } else if (!going) {
    slabs.EndDrain(session);
    return Progress::kStalled;
  }
  return Progress::kAdvanced;
}

}  // namespace

Progress MovePage(Session& session, ClassId needy, Donors donors,
                  uint64_t bytes) {
  const Core& core = session.core();
  if (donors == Donors::kOlder) {
    const Lock lock(session, core.page_move->lock, std::try_to_lock);
    return lock.held() ? Step(session, needy, donors, bytes)
                       : Progress::kStalled;
  }
  if (donors == Donors::kSurplus && !core.slabs.AnySurplus() &&
      !IsPacking(core)) {
    return Progress::kNoDonor;
  }
  const Lock lock(session, core.page_move->lock);
  return Step(session, needy, donors, bytes);
}

}  // namespace slabcache::internal
