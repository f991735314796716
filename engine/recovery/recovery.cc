#include "engine/recovery/recovery.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/recovery/reload.h"
#include "engine/recovery/scan.h"
#include "platform/mapping.h"

namespace slabcache::internal {
namespace {

void ReplayJournal(ExclusiveSession& session) {
  Core& core = session.core();
  const Chunk target = core.journal.target();
  const ClassId id = RecordedClassOfChunk(core, target);
  if (id != kNoClass) {
    core.journal.Replay(session, core.items.Start(target),
                        core.classes()[id].chunk_size);
  }
  core.journal.Reset(session);
}

// A kill halfway leaves the ceiling as it was, so the next recovery starts
// again.
void RenumberTokens(Core& core) {
  ScanChunks(core, [&core](Chunk, MutableItem item, ClassId id) {
    Prune(core, item, id);
  });
  Store(core.header().flushed_below, 0);
  uint64_t next = 1;
  ScanChunks(core, [&next](Chunk, MutableItem item, ClassId) {
    if (item.has_key()) item.SetCas(next++);
  });
  StoreRelease(core.header().cas_ceiling, next);
}

// Requires that every item is flushed, and that the memory is private.
void GiveMemoryBack(ExclusiveSession& session) {
  // The next write would take this much again, in huge pages.
  constexpr uint64_t kLeastWorthGiving = 2 * kHugePage;
  Core& core = session.core();
  const Geometry& geometry = core.settings.geometry;
  const PageId end = core.slabs.untouched();
  if (end - geometry.first_page < kLeastWorthGiving / geometry.page_size)
    return;
  std::vector<Region> used = core.RegionsOfPages(geometry.first_page, end);
  used.push_back(core.MarksOfPages(geometry.first_page, end));
  core.index.SetBroken(true);
  core.slabs.ClearRecords();
  for (const Region& region : used) DiscardMemory(core.At(region), region.size);
  Rebuild(session);
}

}  // namespace

[[gnu::flatten]] absl::Status FindStoredFault(const Core& core) {
  const Geometry& geometry = core.settings.geometry;
  const Chunk in_journal = core.journal.target();
  for (PageId page = geometry.first_page; page < geometry.page_count; ++page) {
    if (IsPageDamaged(core, page)) return PageDamage(page);
    const ClassId id = core.slabs.RecordedClass(page);
    if (id == kNoClass) continue;
    absl::Status status;
    ScanPage(core, page, id, [&](Chunk chunk, const Item& item) {
      const char* fault = FindItemFault(core, item, id);
      if (fault == nullptr || chunk == in_journal || !status.ok()) return;
      status = ItemDamage(core, chunk, id, fault);
    });
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

bool MatchesItemSum(const Core& core) {
  if (core.settings.eviction != Eviction::kNone || !FindStoredFault(core).ok())
    return false;
  // With no items, it is more likely that nothing reached the disk.
  const uint64_t sum = SumOfItems(core);
  return sum != 0 && core.item_sum.Matches(sum);
}

absl::Status PageDamage(PageId page) {
  return absl::DataLossError(
      absl::StrCat("page ", page, " is damaged: its record is invalid"));
}

absl::Status ItemDamage(const Core& core, Chunk chunk, ClassId id,
                        std::string_view fault) {
  return absl::DataLossError(
      absl::StrCat("the item in page ", core.slabs.PageOf(chunk), ", chunk ",
                   core.slabs.PositionOf(chunk, id), " is damaged: ", fault));
}

void Rebuild(ExclusiveSession& session) {
  Core& core = session.core();
  core.index.SetBroken(true);
  ReleaseFence();
  ReplayJournal(session);
  if (core.header().cas_ceiling >= kLastTokenCeiling) RenumberTokens(core);
  ReloadItems(session);
  core.item_sum.Reset(session, core.item_sum.is_kept() ? SumOfItems(core) : 0);
  core.recovery_log.DropPending(session);
  core.index.SetBroken(false);
}

void Recover(ExclusiveSession& session, RecoveryReason reason) {
  AddAsOwner(session.core().header().recoveries, 1);
  session.core().recovery_log.Record(session, reason);
  Rebuild(session);
}

void FlushNow(ExclusiveSession& session) {
  Core& core = session.core();
  Header& header = core.header();
  core.item_sum.Expect(session, 0);
  Store(header.flushed_below, Load(header.cas_ceiling));
  // In this order, so that neither a reader nor recovery sees a revival.
  StoreRelease(header.flush_at, kNever);
  core.item_sum.Reset(session, 0);
  core.writer_slots.ResetTokensAndItemCounts(session);
  core.expiry.SetAll(session, 0);
  core.tap.Report(Tap::kWrites, SLABCACHE_EVENT_FLUSH, /*hash=*/0, "");
  // A file's space stays reserved.
  if (core.participant.is_private()) GiveMemoryBack(session);
}

void RecoverAndFlushIfDue(ExclusiveSession& session) {
  const Core& core = session.core();
  if (core.index.state().broken())
    Recover(session, core.recovery_log.pending());
  if (core.IsFlushDue(session.now())) FlushNow(session);
}

}  // namespace slabcache::internal
