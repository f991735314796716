#include "engine/recovery/recovery.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/layout/hints.h"
#include "engine/memory/index_size.h"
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

void Discard(MutableItem item) { item.SetKind(Kind::kFree); }

// Frees the chunk if it should not survive, and disowns it if it is a piece.
// Returns whether it still has a key. Expired items stay: a dead one may be all
// that shadows an older value of its key.
bool Prune(const Core& core, MutableItem item, ClassId id) {
  if (item.kind() == Kind::kPiece) item.SetLinks(kNoChunk, item.next());
  if (!item.has_key()) return false;
  if (FindItemFault(core, item, id) == nullptr && !core.IsFlushed(item))
    return true;
  Discard(item);
  return false;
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

void ResetRuntime(ExclusiveSession& session) {
  Core& core = session.core();
  core.slabs.Reset(session, core.header().sizing.end_page);
  core.policy.Reset(session);
  core.expiry.SetAll(session, kNever);
  core.tag_hints.Reset(session);
  core.rebalancer() = {};
  core.writer_slots.Reset(session);
}

// Prunes the items and puts them in the index, each some way behind the fetch
// of its bucket, so that the cache misses overlap. Of two with one key, it
// keeps one.
class Indexer {
 public:
  explicit Indexer(Session& session)
      : session_(session), core_(session.core()), state_(core_.index.state()) {}

  // False if there was no memory for an overflow bucket.
  [[gnu::flatten]] bool Run() {
    struct {
      uint64_t hash;
      const Bucket* home;
      Chunk chunk;
    } waiting[kLag];
    size_t fetched = 0;
    auto insert = [&](size_t number) {
      const auto [hash, home, chunk] = waiting[number % kLag];
      Insert(hash, *home, chunk);
    };
    ScanChunks(core_, [&](Chunk chunk, MutableItem item, ClassId id) {
      if (!fits_ || !Prune(core_, item, id)) return;
      const uint64_t hash = core_.items.HashOfKey(item);
      const Bucket* home = &core_.index.Home(state_, hash);
      PrefetchForWrite(home);
      if (fetched >= kLag) insert(fetched - kLag);
      waiting[fetched++ % kLag] = {hash, home, chunk};
    });
    for (size_t left = std::min(fetched, kLag); left > 0; --left)
      insert(fetched - left);
    return fits_;
  }

 private:
  static constexpr size_t kLag = 32;

  void Insert(uint64_t hash, const Bucket& home, Chunk chunk) {
    Items& items = core_.items;
    const BucketSlot twin = core_.index.Find(home, hash, [&](Chunk other) {
      return items.At(other).HasKey(items.At(chunk).key());
    });
    if (twin) [[unlikely]] {
      const bool wins = SupersedesEarlier(items.At(chunk));
      Discard(items.At(wins ? twin.chunk() : chunk));
      if (wins) core_.index.Repoint(twin, chunk);
    } else if (!core_.index.NeedsOverflowBucket(session_, home) ||
               session_.overflow_buckets().count > 0 ||
               session_.Refill(core_.classes().overflow_class(), 1,
                               Growth::kAllowed) > 0) {
      core_.index.Insert(session_, home, hash, chunk,
                         session_.overflow_buckets());
    } else {
      fits_ = false;
    }
  }

  Session& session_;
  Core& core_;
  const IndexState state_;
  bool fits_ = true;
};

void RebuildIndex(ExclusiveSession& session) {
  Core& core = session.core();
  auto fits = [&](uint32_t buckets) {
    if (core.index.Reset(session, session,
                         std::max(buckets, Index::kFewestBuckets)) &&
        Indexer(session).Run()) {
      return true;
    }
    ResetRuntime(session);
    return false;
  };
  ResetRuntime(session);
  const uint32_t per_page = core.index.buckets_per_page();
  const uint32_t room = core.slabs.free_pages() * per_page;
  // Free chunks count too, since to leave them out would take another pass.
  // Writers later shrink an index that is too large.
  const uint32_t wanted = std::min(
      WantedBuckets(core, core.slabs.allocated_item_chunks()), room - room / 8);
  // Fewer buckets usually take less memory, overflow included.
  if (fits(wanted) || fits(wanted / 2)) return;
  // The items once fitted beside an index of some number of pages, and filling
  // those pages with buckets adds no overflow. So one of these must fit.
  for (uint32_t buckets = room; !fits(buckets); buckets -= per_page) {
    session.Require(buckets > per_page);
  }
}

// Returns whether there are any pieces.
[[gnu::flatten]] bool AdmitItems(Session& session) {
  Core& core = session.core();
  bool pieces = false;
  ScanChunks(core, [&](Chunk chunk, MutableItem item, ClassId id) {
    if (!item.has_key()) {
      if (item.kind() == Kind::kFree) core.slabs.Free(session, chunk);
      pieces |= item.kind() == Kind::kPiece;
      return;
    }
    // Only damage makes two heads share a piece. Recovery then starts again.
    if (item.chained() && !core.items.ClaimPieces(chunk)) {
      Discard(item);
      session.Require(false);
    }
    if (IsReplaced(item.kind())) item.SetKind(Restored(item.kind()));
    core.policy.Insert(session, chunk, id, kNoGhost);
    if (item.kind() == Kind::kLive) {
      core.expiry.Note(core.slabs.PageOf(chunk), item.deadline());
    } else {
      NoteStored(core, chunk);
      // What was known of the tags that have been removed is lost.
      if (Extension(item).tag_count() > 0) NoteRemovedTags(core, kEveryTag);
    }
    if (!IsLive(item.kind())) return;
    AddAsOwner(session.chunk_cache(id).items, 1);
    AddAsOwner(session.chunk_cache(id).bytes, item.footprint());
  });
  return pieces;
}

void FreeOrphanPieces(Session& session) {
  Core& core = session.core();
  ScanChunks(core, [&](Chunk chunk, MutableItem item, ClassId) {
    if (item.kind() != Kind::kPiece || item.head() != kNoChunk) return;
    Discard(item);
    core.slabs.Free(session, chunk);
  });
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

bool IsProvenWhole(const Core& core) {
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
  RebuildIndex(session);
  if (AdmitItems(session)) FreeOrphanPieces(session);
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
