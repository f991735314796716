#include "engine/recovery/reload.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "engine/layout/hints.h"
#include "engine/memory/index_size.h"
#include "engine/recovery/scan.h"

namespace slabcache::internal {
namespace {

void Discard(MutableItem item) { item.SetKind(Kind::kFree); }

void ResetRuntime(ExclusiveSession& session) {
  Core& core = session.core();
  core.slabs.Reset(session, core.header().sizing.end_page);
  core.policy.Reset(session);
  core.expiry.SetAll(session, kNever);
  core.tag_hints.Reset(session);
  core.rebalancer() = {};
  core.writer_slots.Reset(session);
}

// Whether it can be admitted as soon as it is in the index: no later item can
// supersede it, and it depends on no other chunk.
bool IsSimple(const Item& item) {
  return item.kind() == Kind::kPlain && !item.chained();
}

// Tells the policy, the hints and the counts of an item that is to stay.
void Admit(Session& session, Chunk chunk, const Item& item, ClassId id) {
  Core& core = session.core();
  core.policy.Insert(session, chunk, id, kNoGhost);
  if (item.kind() == Kind::kPlain) {
    core.expiry.Note(core.slabs.PageOf(chunk), item.deadline());
  } else {
    NoteStored(core, chunk);
    // What was known of the tags that have been removed is lost.
    if (Extension(item).tag_count() > 0) NoteRemovedTags(core, kEveryTag);
  }
  if (!IsLive(item.kind())) return;
  AddAsOwner(session.chunk_cache(id).items, 1);
  AddAsOwner(session.chunk_cache(id).bytes, item.footprint());
}

using PageSet = std::vector<bool>;

// Prunes the items and puts them in the index. Of two with one key, it
// keeps one. It admits the simple items too, so most pages are read only once.
class Indexer {
 public:
  explicit Indexer(Session& session)
      : session_(session),
        core_(session.core()),
        state_(core_.index.state()),
        unfinished_(core_.settings.geometry.page_count) {}

  // Returns the pages that have any chunk but admitted items. Empty if there
  // was no memory for an overflow bucket.
  [[gnu::flatten]] std::optional<PageSet> Run() {
    ScanChunks(core_, [&](Chunk chunk, MutableItem item, ClassId id) {
      if (!fits_) return;
      if (!Prune(core_, item, id)) return LeaveUnfinished(chunk);
      const uint64_t hash = core_.items.HashOfKey(item);
      batch_[count_++] = {hash, &core_.index.Home(state_, hash), chunk};
      if (count_ == kBatch) InsertBatch();
    });
    InsertBatch();
    return fits_ ? std::optional(std::move(unfinished_)) : std::nullopt;
  }

 private:
  struct Found {
    uint64_t hash;
    const Bucket* home;
    Chunk chunk;
  };
  static constexpr size_t kBatch = 256;

  // Three passes, each of which starts the cache misses that the next one
  // needs. They overlap best from a short loop.
  void InsertBatch() {
    const std::span batch(batch_, std::exchange(count_, 0));
    for (const Found& found : batch) PrefetchForWrite(found.home);
    for (const auto& [hash, home, chunk] : batch) {
      const Chunk rival = Index::FirstCandidate(*home, hash);
      if (rival != kNoChunk) core_.items.PrefetchKey(rival);
      if (const Bucket* next = core_.index.Next(*home)) PrefetchForWrite(next);
    }
    for (const auto& [hash, home, chunk] : batch) Insert(hash, *home, chunk);
  }

  void Insert(uint64_t hash, const Bucket& home, Chunk chunk) {
    Items& items = core_.items;
    const Item item = items.At(chunk);
    const BucketSlot twin = core_.index.Find(home, hash, [&](Chunk other) {
      return items.At(other).HasKey(item.key());
    });
    if (twin) [[unlikely]] {
      if (!Supersedes(item, items.At(twin.chunk()))) {
        Discard(items.At(chunk));
        return LeaveUnfinished(chunk);
      }
      Discard(items.At(twin.chunk()));
      core_.index.Repoint(twin, chunk);
    } else if (!core_.index.NeedsOverflowBucket(session_, home) ||
               session_.overflow_buckets().count > 0 ||
               session_.Refill(core_.classes().overflow_class(), 1,
                               Growth::kAllowed) > 0) {
      core_.index.Insert(session_, home, hash, chunk,
                         session_.overflow_buckets());
    } else {
      fits_ = false;
    }
    IsSimple(item) ? Admit(session_, chunk, item, core_.slabs.ClassOf(chunk))
                   : LeaveUnfinished(chunk);
  }
  void LeaveUnfinished(Chunk chunk) {
    unfinished_[core_.slabs.PageOf(chunk)] = true;
  }

  Session& session_;
  Core& core_;
  const IndexState state_;
  PageSet unfinished_;
  bool fits_ = true;
  Found batch_[kBatch];
  size_t count_ = 0;
};

// Returns what Indexer::Run() does.
PageSet RebuildIndex(ExclusiveSession& session) {
  Core& core = session.core();
  std::optional<PageSet> unfinished;
  auto fits = [&](uint32_t buckets) {
    if (core.index.Reset(session, session,
                         std::max(buckets, Index::kFewestBuckets))) {
      unfinished = Indexer(session).Run();
    }
    if (!unfinished) ResetRuntime(session);
    return unfinished.has_value();
  };
  ResetRuntime(session);
  const uint32_t per_page = core.index.buckets_per_page();
  const uint32_t room = core.slabs.free_pages() * per_page;
  // Free chunks count too, since to leave them out would take another pass.
  // Writers later shrink an index that is too large.
  const uint32_t wanted = std::min(
      WantedBuckets(core, core.slabs.allocated_item_chunks()), room - room / 8);
  // Fewer buckets usually take less memory, overflow included.
  if (fits(wanted) || fits(wanted / 2)) return *std::move(unfinished);
  // The items once fitted beside an index of some number of pages, and filling
  // those pages with buckets adds no overflow. So one of these must fit.
  for (uint32_t buckets = room; !fits(buckets); buckets -= per_page) {
    session.Require(buckets > per_page);
  }
  return *std::move(unfinished);
}

template <typename Visit>
void ScanPages(Core& core, const PageSet& pages, Visit visit) {
  for (PageId page = 0; page < pages.size(); ++page) {
    const ClassId id = pages[page] ? core.slabs.RecordedClass(page) : kNoClass;
    if (id == kNoClass) continue;
    ScanPage(core, page, id,
             [&](Chunk chunk, MutableItem item) { visit(chunk, item, id); });
  }
}

// Returns whether there are any pieces.
bool AdmitTheRest(Session& session, const PageSet& unfinished) {
  Core& core = session.core();
  bool has_pieces = false;
  ScanPages(core, unfinished, [&](Chunk chunk, MutableItem item, ClassId id) {
    if (item.kind() == Kind::kFree) core.slabs.Free(session, chunk);
    has_pieces |= item.kind() == Kind::kPiece;
    if (!item.has_key() || IsSimple(item)) return;
    // Only damage makes two heads share a piece. Recovery then starts again.
    if (item.chained() && !core.items.ClaimPieces(chunk)) {
      Discard(item);
      session.Require(false);
    }
    if (IsReplaced(item.kind())) item.SetKind(Restored(item.kind()));
    Admit(session, chunk, item, id);
  });
  return has_pieces;
}

void FreeOrphanPieces(Session& session, const PageSet& unfinished) {
  Core& core = session.core();
  ScanPages(core, unfinished, [&](Chunk chunk, MutableItem item, ClassId) {
    if (item.kind() != Kind::kPiece || item.head() != kNoChunk) return;
    Discard(item);
    core.slabs.Free(session, chunk);
  });
}

}  // namespace

bool Prune(const Core& core, MutableItem item, ClassId id) {
  if (item.kind() == Kind::kPiece) item.SetLinks(kNoChunk, item.next());
  if (!item.has_key()) return false;
  if (FindItemFault(core, item, id) == nullptr && !core.IsFlushed(item))
    return true;
  Discard(item);
  return false;
}

void ReloadItems(ExclusiveSession& session) {
  const PageSet unfinished = RebuildIndex(session);
  if (AdmitTheRest(session, unfinished)) FreeOrphanPieces(session, unfinished);
}

}  // namespace slabcache::internal
