// A key's place in the index, with its bucket locked. Every change to an item
// but plain_entry.h's goes through one, which keeps the index, the policy and
// the counts in step.
#ifndef SLABCACHE_ENGINE_WRITE_ENTRY_H_
#define SLABCACHE_ENGINE_WRITE_ENTRY_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/index/index.h"
#include "engine/items/item.h"
#include "engine/items/items.h"
#include "engine/layout/core.h"
#include "engine/layout/hints.h"
#include "engine/layout/item_state.h"
#include "engine/write/attempt.h"
#include "engine/write/report.h"
#include "engine/write/session.h"
#include "platform/inline.h"
#include "slabcache/slabcache.h"
#include "sync/lock.h"

namespace slabcache::internal {

// What a write lacked. Finding memory locks other buckets, so it is done with
// none held, and the write then starts again.
struct Shortage {
  Fit fit;
  bool exhausted = false;  // There is no more to find.
};

class Entry {
 public:
  Entry(Session& session, const Probe& probe)
      : session_(session),
        core_(session.core()),
        hash_(probe.hash),
        home_(core_.index.LockHome(session, probe, lock_)) {}

  // An item that turns out to be dead is reclaimed, and not found. False if its
  // state cannot be learnt while other writers are at work.
  [[nodiscard]] bool FindKey(std::string_view key) {
    Select([&](Chunk chunk) {
      item_ = core_.items.At(chunk);
      return HasKey(core_.items, item_, key);
    });
    if (!found()) return true;
    state_ = item_.kind() == Kind::kPlain
                 ? StateOf(core_, item_, session_.now())
                 : UseTags(session_, item_, home_);
    if (state_ == ItemState::kDead) [[unlikely]] {
      ReclaimOnLookup();
    }
    return state_ != ItemState::kUnknown;
  }
  // For a short key. Whatever it finds may be dead.
  bool FindShortKey(std::string_view key) {
    Select([&](Chunk chunk) {
      item_ = core_.items.At(chunk);
      return item_.HasKey(key);
    });
    return found();
  }
  // `stored_key` is as Item::key() gives it.
  bool FindToken(uint64_t cas, std::string_view stored_key) {
    Select([&](Chunk chunk) {
      item_ = core_.items.At(chunk);
      return item_.cas() == cas && item_.HasKey(stored_key);
    });
    return found();
  }
  // Whether the chunk is, right now, the first of an item with this hash.
  bool FindChunk(Chunk wanted) {
    Select([wanted](Chunk chunk) { return chunk == wanted; });
    if (found()) item_ = core_.items.At(wanted);
    return found();
  }

  Session& session() const { return session_; }
  uint64_t hash() const { return hash_; }
  const Bucket& home() const { return home_; }
  bool found() const { return static_cast<bool>(slot_); }
  // These two are only for FindKey().
  ItemState state() const { return state_; }
  bool has_value() const { return state_ == ItemState::kFresh; }
  // These require found().
  const Item& item() const { return item_; }
  ClassId class_id() const { return id_; }
  bool IsReclaimable() const {
    return internal::IsReclaimable(core_, item_, session_.now(), &home_);
  }
  bool IsNeededByLoad() const {
    return item_.kind() != Kind::kPlain &&
           internal::IsNeededByLoad(core_, item_, session_.now()) &&
           !IsReclaimable();
  }
  // Why FindKey() found nothing, if the key had been there.
  std::optional<Counter> cause_of_death() const { return cause_of_death_; }

  // Stores the draft, with a new CAS token, in place of whatever was found.
  Attempt Put(const Draft& draft, Shortage& shortage) {
    Fit fit = core_.items.FitFor(draft);
    // A retry keeps to the class that room was made in.
    const ClassId id =
        shortage.fit.id >= fit.id && core_.classes().HoldsItems(shortage.fit.id)
            ? shortage.fit.id
            : core_.policy.ClassToUse(fit.id);
    if (id != fit.id) fit = {id, core_.items.ChunksIn(draft, id)};
    const bool is_stored =
        found() ? PutInPlace(draft, fit) || PutElsewhere(draft, fit)
                : PutNew(draft, fit);
    return is_stored ? SLABCACHE_OK : PutWithoutRoom(draft, fit, shortage);
  }
  // The same for a key that was not found, if the session has the memory.
  bool PutNew(const Draft& draft, Fit fit) {
    if (session_.free(fit.id).count < fit.chunks || LacksOverflowBucket())
      return false;
    Insert(draft, fit.id);
    return true;
  }

  // Removes the item, if any, as an operation's whole effect. Returns `result`.
  slabcache_status Erase(slabcache_status result) {
    if (!found()) return result;
    ItemSum::Change change;
    BeginChange(change, nullptr);
    const bool has_failed = result >= SLABCACHE_INVALID_ARGUMENT;
    ReportRemoval(has_failed ? SLABCACHE_EVENT_REFUSED
                             : SLABCACHE_EVENT_DELETED);
    session_.SetCommitted(result);
    Unlink();
    session_.Trim(id_);
    return result;
  }

  // The rest require found().

  void MarkUsed() { core_.policy.Hit(session_, chunk_, id_); }
  void SetDeadline(Time deadline);
  // How many more chunks the value needs, to grow by `size` bytes where it
  // lies. Empty if it cannot, so that the whole value must be put.
  std::optional<uint32_t> ChunksToAppend(uint64_t size,
                                         const Shortage& shortage) const {
    const std::optional<uint32_t> chunks =
        core_.items.ChunksToAppend(item_, id_, size);
    // A class with larger chunks may yet hold the value. But with -M, a second
    // copy of a chain would need far more room than is lacking here.
    const bool gives_up = shortage.exhausted && core_.policy.evicts() &&
                          session_.free(id_).count < chunks;
    return gives_up ? std::nullopt : chunks;
  }
  // Adds to the end of the value, with a new token.
  Attempt Append(std::string_view more, uint32_t chunks, Shortage& shortage);

  // Requires a loadable extension.
  void SetLoadState(const LoadState& state);

  // Removes the item to make room. Its chunks pile up in the session's writer
  // slot.
  void Evict() {
    bool leaves_ghost = false;
    if (IsReclaimable()) {
      session_.Count(id_, ClassCounter::kReclaim);
      ReportDeath();
    } else if (holds_item()) {
      session_.Count(id_, ClassCounter::kEviction);
      if (item_.deadline() != kNever) {
        session_.Count(id_, ClassCounter::kEvictionWithTtl);
      }
      core_.eviction_ages.NoteEviction(item_.cas(), session_.now());
      ReportRemoval(SLABCACHE_EVENT_EVICTED);
      leaves_ghost = true;
    }
    ItemSum::Change change;
    BeginChange(change, nullptr);
    Unlink(leaves_ghost);
  }
  // Moves one chunk of the item, first or not, to a free one of the session's.
  // Does nothing if the chunk is not the item's.
  void Relocate(Chunk from);
  // Moves the item, of which `draft` is a copy, to free chunks of the session's
  // in another class. It keeps its token.
  void MoveToClass(const Draft& draft, ClassId id) {
    Rewrite(draft, id, item_.cas());
  }

 private:
  template <typename Accept>
  SLABCACHE_INLINE void Select(Accept accept) {
    slot_ = core_.index.Find(home_, hash_, accept);
    if (!found()) return;
    chunk_ = slot_.chunk();
    id_ = session_.ItemClassOf(chunk_);
  }

  bool holds_item() const { return found() && IsLive(item_.kind()); }
  bool LacksOverflowBucket() const {
    return core_.index.NeedsOverflowBucket(session_, home_) &&
           session_.overflow_buckets().count == 0;
  }

  void ReportWrite(slabcache_event_kind kind, Chunk chunk) {
    if (core_.tap.MayWant(Tap::kWrites, hash_)) [[unlikely]] {
      ReportItem(core_, kind, hash_, core_.items.At(chunk), session_.now());
    }
  }
  void ReportRemoval(slabcache_event_kind kind) {
    if (core_.tap.MayWant(Tap::kRemovals, hash_)) [[unlikely]] {
      ReportItem(core_, kind, hash_, item_, session_.now());
    }
  }
  void ReportDeath() {
    ReportRemoval(CauseOfDeath(core_, item_, session_.now()));
  }

  // Call before the first store of a change from the item that was found, if
  // any, to the draft, if any. It may take a lock.
  void BeginChange(ItemSum::Change& change, const Draft* draft) {
    if (core_.item_sum.is_kept()) [[unlikely]] {
      change.Begin(session_, core_.item_sum,
                   draft != nullptr ? HashOf(*draft) : 0,
                   found() ? HashWith(item_.deadline()) : 0);
    }
  }
  uint64_t HashWith(Time deadline) const {
    return core_.IsFlushed(item_) ? 0 : HashOf(core_.items, item_, deadline);
  }
  // The same for a change that only sets the deadline, or adds to the value.
  void BeginEdit(ItemSum::Change& change, Time deadline, std::string_view more);

  SLABCACHE_INLINE void Insert(const Draft& draft, ClassId id) {
    ItemSum::Change change;
    BeginChange(change, &draft);
    stored_cas_ = session_.NextCas();
    const Chunk chunk =
        core_.items.Write(session_, draft, stored_cas_, id, session_.free(id));
    session_.SetCommitted(SLABCACHE_OK);
    const Ghost ghost = core_.index.Insert(session_, home_, hash_, chunk,
                                           session_.overflow_buckets());
    id_ = id;
    CountStored(draft, chunk);
    // A lease passes the ghost on to the value that replaces it.
    core_.policy.Insert(session_, chunk, id,
                        draft.kind == Kind::kLease ? kNoGhost : ghost);
  }

  // Requires that the item is not flushed.
  void Overwrite(const Draft& draft) {
    const uint64_t old_bytes = holds_item() ? item_.footprint() : 0;
    const std::optional<Ghost> ghost = GhostOfLease();
    stored_cas_ = session_.NextCas();
    session_.SetCommitted(SLABCACHE_OK);
    if (item_.kind() != Kind::kPlain) [[unlikely]] {
      NoteFreeing(core_, item_);
    }
    item_.Overwrite(draft, stored_cas_);
    CountStored(draft, chunk_, old_bytes);
    NoteNewValue(draft, ghost);
  }
  // Empty unless the item is a lease.
  std::optional<Ghost> GhostOfLease() const {
    if (item_.kind() != Kind::kLease) [[likely]] {
      return std::nullopt;
    }
    return Ghost(Extension(item_).load_state().ghost);
  }
  // To the policy, a value that replaces another is a use of the item. One that
  // replaces a lease is a new item, just as if it had been set after a miss.
  void NoteNewValue(const Draft& draft, std::optional<Ghost> ghost_of_lease) {
    if (!ghost_of_lease) [[likely]] {
      MarkUsed();
    } else if (IsLive(draft.kind)) {
      core_.policy.Reinsert(session_, chunk_, id_, *ghost_of_lease);
    }
  }
  // `old_bytes` is the footprint of a value that it has replaced in its class.
  void CountStored(const Draft& draft, Chunk chunk, uint64_t old_bytes = 0) {
    core_.expiry.NoteStored(core_.slabs.PageOf(chunk), draft.deadline);
    if (draft.kind != Kind::kPlain) [[unlikely]] {
      NoteStored(core_, chunk);
      if (!IsLive(draft.kind)) return;
    }
    ChunkCache& cache = session_.chunk_cache(id_);
    if (old_bytes == 0) AddAsOwner(cache.items, 1);
    AddAsOwner(cache.bytes, Item::Footprint(draft) - old_bytes);
    if (stored_cas_ == 0) return;
    cache.counters.Count(ClassCounter::kStore);
    ReportWrite(SLABCACHE_EVENT_STORE, chunk);
  }
  // A flush has already zeroed the counts of the items that it covers.
  void Uncount(const Item& item, ClassId id) {
    if (item.kind() != Kind::kPlain && item.kind() != Kind::kPlainReplaced)
        [[unlikely]] {
      NoteFreeing(core_, item);
      if (!IsLive(item.kind()) && !IsReplaced(item.kind())) return;
    }
    if (core_.IsFlushed(item)) return;
    ChunkCache& cache = session_.chunk_cache(id);
    AddAsOwner(cache.items, -1);
    AddAsOwner(cache.bytes, -item.footprint());
  }

  SLABCACHE_INLINE void Unlink(bool leaves_ghost = false) {
    // First, since any lock that follows may turn out to be a dead process's.
    MarkFree(item_, id_);
    const Ghost ghost = core_.policy.Remove(session_, chunk_, id_);
    ReleaseChunks(item_, chunk_, id_);
    core_.index.Remove(session_, home_, slot_, hash_,
                       leaves_ghost ? ghost : kNoGhost,
                       session_.overflow_buckets());
    slot_ = {};
    state_ = ItemState::kDead;
  }
  // The one store after which recovery would not find the item.
  void MarkFree(MutableItem item, ClassId id) {
    Uncount(item, id);
    item.SetKind(Kind::kFree);
    ReleaseFence();
  }
  void ReleaseChunks(const Item& item, Chunk chunk, ClassId id) {
    if (item.chained()) [[unlikely]] {
      FreePieces(session_, item, id);
    }
    session_.Release(chunk, id);
  }

  // Put() for a key that was found, if that takes no memory; otherwise false.
  bool PutInPlace(const Draft& draft, Fit fit) {
    if (fit.id != id_ || fit.chunks != 1 || item_.chained() ||
        core_.needs_journal()) {
      return false;
    }
    Overwrite(draft);
    return true;
  }
  bool PutElsewhere(const Draft& draft, Fit fit) {
    if (session_.free(fit.id).count < fit.chunks) return false;
    Replace(draft, fit.id);
    return true;
  }
  Attempt PutWithoutRoom(const Draft& draft, Fit fit, Shortage& shortage);
  static ItemState UseTags(Session& session, Item item, const Bucket& home);
  void Protect(const Draft& draft);
  slabcache_status FreeOldThenInsert(const Draft& draft, Fit fit);
  slabcache_status PutInLargerClass(const Draft& draft, Fit fit);
  void OverwriteViaJournal(const Draft& draft);
  void Replace(const Draft& draft, ClassId id);
  void Rewrite(const Draft& draft, ClassId id, uint64_t cas);
  void ReclaimOnLookup();
  static void FreePieces(Session& session, Item head, ClassId id);

  Session& session_;
  Core& core_;
  const uint64_t hash_;
  Lock lock_;
  const Bucket& home_;
  BucketSlot slot_;
  Chunk chunk_ = kNoChunk;
  MutableItem item_;
  ClassId id_ = kNoClass;
  ItemState state_ = ItemState::kDead;
  std::optional<Counter> cause_of_death_;
  uint64_t stored_cas_ = 0;  // Until it stores a new value.
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_WRITE_ENTRY_H_
