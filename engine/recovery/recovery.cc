#include "engine/recovery/recovery.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "engine/memory/index_size.h"
#include "engine/recovery/scan.h"
#include "engine/write/flush.h"

namespace slabcache::internal {
namespace {

void ReplayJournal(const Core& core) {
  if (core.journal == nullptr) return;
  const Chunk target = core.journal->target;
  const ClassId id = RecordedClassOfChunk(core, target);
  if (id != kNoClass && core.journal->size <= core.classes()[id].chunk_size) {
    std::memcpy(core.items.Start(target), core.journal_image(),
                core.journal->size);
  }
  StoreRelease(core.journal->target, kNoChunk);
}

void Discard(Item item) { item.SetKind(Kind::kFree); }

// Frees what should not survive, and disowns every piece. Returns the number of
// items left. Expired items stay: a dead one may be all that shadows an older
// value of its key.
uint64_t Prune(const Core& core, Leases leases) {
  uint64_t items = 0;
  ScanChunks(core, [&](Chunk, Item item, ClassId id) {
    if (item.kind() == Kind::kFree) return;
    if (item.kind() == Kind::kPiece) {
      item.SetLinks(kNoChunk, item.next());
    } else if (FindItemFault(core, item, id) != nullptr ||
               core.IsFlushed(item) ||
               (item.kind() == Kind::kLease && leases == Leases::kDrop)) {
      Discard(item);
    } else {
      ++items;
    }
  });
  return items;
}

void ResetRuntime(Core& core) {
  core.slabs.Reset();
  core.policy.Reset();
  core.expiry.SetAll(kNever);
  *core.journal_lock = 0;
  *core.page_move = {};
  std::fill_n(core.demands, core.classes().table_size(), Demand{});
  ResetTokensAndItemCounts(core);
  for (uint32_t number = 0; number < core.writer_slots.count(); ++number) {
    ChunkCache* caches = core.writer_slots.ChunkCachesOf(number);
    for (size_t id = 0; id < core.classes().table_size(); ++id) {
      caches[id].free = {};
      caches[id].unreported_chunks = 0;
    }
  }
}

// Puts the items in the index, a batch at a time so that the buckets' cache
// misses overlap. Of two with one key, it keeps the one that is not kReplaced.
class Indexer {
 public:
  explicit Indexer(Session& session)
      : session_(session), core_(session.core()) {}

  // False if there was no memory for an overflow bucket.
  bool Run() {
    ScanChunks(core_, [this](Chunk chunk, const Item& item, ClassId) {
      if (!item.has_key() || !fits_) return;
      const uint64_t hash = core_.items.Hash(item.key());
      PrefetchForWrite(&core_.index.Home(core_.index.state(), hash));
      batch_[size_++] = {hash, chunk};
      if (size_ == kBatch) InsertBatch();
    });
    InsertBatch();
    return fits_;
  }

 private:
  static constexpr size_t kBatch = 32;

  void InsertBatch() {
    for (size_t i = 0; i < size_; ++i) Insert(batch_[i].hash, batch_[i].chunk);
    size_ = 0;
  }

  void Insert(uint64_t hash, Chunk chunk) {
    const Items& items = core_.items;
    const Item item = items.At(chunk);
    Bucket& home = core_.index.Home(core_.index.state(), hash);
    const Slot twin = core_.index.Find(home, hash, [&](Chunk other) {
      return items.At(other).HasKey(item.key());
    });
    if (twin) {
      const bool wins = item.kind() == Kind::kLive;
      Discard(wins ? items.At(twin.chunk()) : item);
      if (wins) Store(twin.chunk(), chunk);
    } else if (!core_.index.NeedsLine(session_, home) ||
               session_.lines().count > 0 ||
               session_.Refill(core_.classes().line_class(), 1,
                               Slabs::Growth::kAllowed) > 0) {
      core_.index.Insert(session_, home, hash, chunk, session_.lines());
    } else {
      fits_ = false;
    }
  }

  Session& session_;
  Core& core_;
  struct {
    uint64_t hash;
    Chunk chunk;
  } batch_[kBatch];
  size_t size_ = 0;
  bool fits_ = true;
};

void RebuildIndex(Session& session, uint64_t items) {
  Core& core = session.core();
  auto fits = [&](uint32_t buckets) {
    if (core.index.Reset(session, std::max(buckets, Index::kFewestBuckets)) &&
        Indexer(session).Run()) {
      return true;
    }
    ResetRuntime(core);
    return false;
  };
  ResetRuntime(core);
  const uint32_t per_page = core.index.buckets_per_page();
  const uint32_t room = core.slabs.free_pages() * per_page;
  const uint32_t wanted = std::min(WantedBuckets(core, items), room - room / 8);
  // Fewer buckets usually take less memory, overflow included.
  if (fits(wanted) || fits(wanted / 2)) return;
  // The items once fitted beside an index of some number of pages, and filling
  // those pages with buckets adds no overflow. So one of these must fit.
  for (uint32_t buckets = room; !fits(buckets); buckets -= per_page) {
    session.Require(buckets > per_page);
  }
}

// Gives each piece to the head that leads to it. Only damage makes two heads
// share one; the later head is dropped, and recovery starts again.
void ClaimPieces(Session& session, Chunk head, const Item& item) {
  bool shared = false;
  session.core().items.ForEachPiece(item, item.value_size(),
                                    [&](Chunk, Item piece) {
                                      shared |= piece.head() != kNoChunk;
                                      piece.SetLinks(head, piece.next());
                                    });
  if (shared) Discard(item);
  session.Require(!shared);
}

// Returns whether there are any pieces.
bool AdmitItems(Session& session) {
  Core& core = session.core();
  bool pieces = false;
  ScanChunks(core, [&](Chunk chunk, Item item, ClassId id) {
    if (!item.has_key()) {
      if (item.kind() == Kind::kFree) core.slabs.Give(session, chunk);
      pieces |= item.kind() == Kind::kPiece;
      return;
    }
    if (item.chained()) ClaimPieces(session, chunk, item);
    if (item.kind() == Kind::kReplaced) item.SetKind(Kind::kLive);
    core.policy.Admit(session, chunk, id, Segment::kProbation);
    core.expiry.Note(core.slabs.PageOf(chunk), item.deadline());
    if (item.kind() == Kind::kLease) return;
    session.chunk_cache(id).items += 1;
    session.chunk_cache(id).bytes += item.footprint();
  });
  return pieces;
}

void FreeOrphanPieces(Session& session) {
  Core& core = session.core();
  ScanChunks(core, [&](Chunk chunk, const Item& item, ClassId) {
    if (item.kind() != Kind::kPiece || item.head() != kNoChunk) return;
    Discard(item);
    core.slabs.Give(session, chunk);
  });
}

}  // namespace

absl::Status FindStoredFault(const Core& core) {
  const Geometry& geometry = core.settings.geometry;
  const Chunk in_journal =
      core.journal != nullptr ? core.journal->target : kNoChunk;
  for (PageId page = geometry.first_page; page < geometry.page_count; ++page) {
    if (IsPageDamaged(core, page)) {
      return absl::DataLossError(
          absl::StrCat("page ", page, " is damaged: its record is invalid"));
    }
    const ClassId id = core.slabs.RecordedClass(page);
    if (id == kNoClass) continue;
    absl::Status status;
    ScanPage(core, page, id, [&](Chunk chunk, const Item& item) {
      const char* fault = FindItemFault(core, item, id);
      if (fault == nullptr || chunk == in_journal || !status.ok()) return;
      status = absl::DataLossError(absl::StrCat(
          "the item in page ", page, ", chunk ",
          core.slabs.PositionOf(chunk, id), " is damaged: ", fault));
    });
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

void Rebuild(Session& session, Leases leases) {
  const Core& core = session.core();
  core.index.SetBroken(true);
  ReleaseFence();
  ReplayJournal(core);
  RebuildIndex(session, Prune(core, leases));
  if (AdmitItems(session)) FreeOrphanPieces(session);
  core.index.SetBroken(false);
}

void Recover(Session& session) {
  ++session.core().header->recoveries;
  Rebuild(session, Leases::kKeep);
}

}  // namespace slabcache::internal
