// Lets an item be overwritten in place, and yet survive a kill halfway. Only a
// cache that may not evict has one, and only a file needs it.
#ifndef SLABCACHE_ENGINE_ITEMS_JOURNAL_H_
#define SLABCACHE_ENGINE_ITEMS_JOURNAL_H_

#include <cstdint>
#include <cstring>

#include "engine/format/header.h"
#include "engine/items/item.h"
#include "platform/atomic.h"
#include "sync/lock.h"

namespace slabcache::internal {

class Journal {
 public:
  // `region` is null if the cache has no journal.
  Journal(char* region, LockWord* lock)
      : record_(reinterpret_cast<JournalRecord*>(region)), lock_(lock) {}

  bool exists() const { return record_ != nullptr; }
  // The chunk that is being overwritten, or kNoChunk.
  Chunk target() const { return exists() ? Load(record_->target) : kNoChunk; }
  // What the target is to hold.
  Item item() const { return Item(contents()); }

  // Calls overwrite(), having recorded the draft so that recovery can finish
  // it.
  template <typename Overwrite>
  void Protect(Locker& locker, Chunk target, const Draft& draft, uint64_t cas,
               Overwrite overwrite) {
    const Lock lock(locker, *lock_);
    Item::Write(contents(), draft, cas);
    record_->size = Item::Footprint(draft);
    StoreRelease(record_->target, target);
    ReleaseFence();
    overwrite();
    StoreRelease(record_->target, kNoChunk);
  }

  // Finishes an interrupted overwrite, unless it is larger than `room`.
  void Replay(const WritersStopped&, char* target, uint32_t room) {
    if (record_->size <= room) std::memcpy(target, contents(), record_->size);
  }
  void Reset(const WritersStopped&) {
    *lock_ = 0;
    if (exists()) StoreRelease(record_->target, kNoChunk);
  }

 private:
  char* contents() const { return reinterpret_cast<char*>(record_ + 1); }

  JournalRecord* record_;
  LockWord* lock_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_ITEMS_JOURNAL_H_
