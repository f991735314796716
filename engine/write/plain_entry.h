// The commonest writes: a plain item changes in the chunk that it has, or a key
// turns out to be absent.
//
// It finds the item as a reader does, and then locks the bucket only if that is
// unchanged, so it searches once and holds its locks just for the change. It
// never waits and needs no memory, and so does without a Session.
#ifndef SLABCACHE_ENGINE_WRITE_PLAIN_ENTRY_H_
#define SLABCACHE_ENGINE_WRITE_PLAIN_ENTRY_H_

#include <cstdint>
#include <string_view>

#include "engine/index/optimistic_read.h"
#include "engine/items/item.h"
#include "engine/layout/core.h"
#include "engine/slots/writer_slots.h"
#include "engine/write/attempt.h"
#include "engine/write/report.h"
#include "platform/inline.h"
#include "sync/lock.h"
#include "sync/racy.h"

namespace slabcache::internal {

class PlainEntry {
 public:
  // The probe must outlive it.
  PlainEntry(Core& core, const Probe& probe, Time now)
      : core_(core), probe_(probe), now_(now), read_(core.index, probe) {}

  // True if the key is absent or its item IsUsual(). Requires a short key. It
  // prefetches `footprint` bytes of the item.
  SLABCACHE_INLINE bool Find(std::string_view key, size_t footprint) {
    found_ = static_cast<bool>(
        core_.index.Find(*probe_.home, probe_.hash, [&](Chunk chunk) {
          core_.items.PrefetchItemForWrite(chunk, footprint);
          use_ = core_.policy.PrepareHit(chunk, core_.slabs.ClassOf(chunk));
          item_ = core_.items.At(chunk);
          return item_.HasKey(key);
        }));
    return !probe_.state.broken() && (!found_ || item_.IsUsual(now_));
  }

  // What it found may be torn, until Validate(), Refuse(), Overwrite() or
  // SetDeadline() has succeeded.
  bool found() const { return found_; }
  const Item& item() const { return item_; }
  bool Validate() const {
    return !read_.is_held() && read_.Validate() && !IsFlushed();
  }

  // Ends a write that changes nothing with `status`, or else is kTryAgain.
  Attempt Refuse(slabcache_status status, Counter counter) {
    if (!LockSlot() || !Validate()) return kTryAgain;
    Count(counter);
    return status;
  }

  // Overwrite() and SetDeadline() require found(). When they return false, they
  // have changed nothing. The draft must be plain.
  SLABCACHE_INLINE bool Overwrite(const Draft& draft) {
    const uint64_t footprint = Item::Footprint(draft);
    if (!core_.items.IsBestClass(use_.id, footprint) || core_.needs_journal() ||
        !LockSlot() || draft.size() > core_.max_value_size() ||
        !slot_->has_tokens() || !read_.TryLock(slot_.holder())) [[unlikely]] {
      return false;
    }
    const uint64_t growth = footprint - item_.lead() - item_.value().size();
    item_.Overwrite(draft, slot_->next_cas++);
    Finish(SLABCACHE_EVENT_STORE, draft.deadline);
    AddAsOwner(slot_.chunk_cache(use_.id).bytes, growth);
    Count(ClassCounter::kStore);
    return true;
  }
  SLABCACHE_INLINE bool SetDeadline(Time deadline) {
    if (core_.item_sum.is_kept() || !LockSlot() ||
        !read_.TryLock(slot_.holder())) [[unlikely]] {
      return false;
    }
    item_.SetDeadline(deadline);
    Finish(SLABCACHE_EVENT_TOUCH, deadline);
    return true;
  }

  // These require that Refuse(), Overwrite() or SetDeadline() has succeeded.
  void Count(Counter counter) { slot_->counters.Count(counter); }
  void Count(ClassCounter counter) {
    slot_.chunk_cache(use_.id).counters.Count(counter);
  }
  // For the caller to record, once the entry is gone. Requires found().
  const Policy::Use& use() const { return use_; }

 private:
  // While a writer slot is held, no flush, resize or recovery can start. Any
  // other change to the item also changes the bucket's version.
  bool LockSlot() {
    return slot_.TryAcquire(core_.writer_slots) &&
           core_.index.state() == probe_.state && !IsFlushed();
  }
  bool IsFlushed() const {
    return core_.IsFlushDue(now_) || (found_ && core_.IsFlushed(item_));
  }
  void Finish(slabcache_event_kind kind, Time deadline) {
    core_.expiry.NoteStored(core_.slabs.PageOf(use_.chunk), deadline);
    if (core_.tap.MayWant(Tap::kWrites, probe_.hash)) [[unlikely]] {
      ReportItem(core_, kind, probe_.hash, Item(item_.start()), now_);
    }
    read_.Unlock();
  }

  const RacyReads racy_;
  Core& core_;
  const Probe& probe_;
  const Time now_;
  const OptimisticRead read_;
  bool found_ = false;
  MutableItem item_;
  Policy::Use use_ = {};
  PreferredSlotLock slot_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_WRITE_PLAIN_ENTRY_H_
