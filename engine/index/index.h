// Finds a key's chunk. It is a linear hash table: it grows and shrinks one
// bucket at a time, in pages from the same pool as the items'.
//
// A hash supplies the bucket (bits 0-31), a ghost's fingerprint (32-53) and the
// hash byte (56-63). Every bucket of an overflow chain but the last is full.
#ifndef SLABCACHE_ENGINE_INDEX_INDEX_H_
#define SLABCACHE_ENGINE_INDEX_INDEX_H_

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "engine/index/bucket.h"
#include "engine/items/items.h"
#include "platform/atomic.h"
#include "platform/inline.h"
#include "slab/slabs.h"
#include "sync/lock.h"
#include "sync/racy.h"

namespace slabcache::internal {

// All that decides which bucket a hash belongs to, in one word. A reader that
// finds it unchanged knows that its bucket was the right one, and still is one.
class IndexState {
 public:
  IndexState() = default;
  explicit IndexState(uint64_t word) : word_(word) {}

  uint64_t word() const { return word_; }
  uint32_t buckets() const { return word_ >> 32; }
  // How many bits of a hash number its bucket. One fewer is used if that bucket
  // does not exist yet.
  int bits() const { return static_cast<int>(word_ & kBitsMask); }
  // Whether the index must be rebuilt before it is used, as after someone died
  // in the middle of a change. Zeroed memory counts as broken.
  bool broken() const { return (word_ & kSound) == 0; }

  uint32_t BucketFor(uint64_t hash) const {
    const uint32_t mask = (uint32_t{1} << bits()) - 1;
    const uint32_t number = hash & mask;
    return number < buckets() ? number : number & mask >> 1;
  }

  // Within a generation, buckets are only ever added, and none moves.
  IndexState NextGeneration() const {
    return IndexState(word_ >> 32 << 32 |
                      static_cast<uint32_t>(word_ + kGeneration));
  }
  IndexState Resized(uint32_t buckets) const {
    const uint64_t kept = static_cast<uint32_t>(word_) & ~kBitsMask;
    return IndexState(uint64_t{buckets} << 32 | kept |
                      std::bit_width(buckets - 1));
  }
  // Whether the hash has had one home from the one state until the other.
  [[gnu::cold, gnu::const]] static bool HaveSameHome(IndexState earlier,
                                                     IndexState later,
                                                     uint64_t hash);
  IndexState WithBroken(bool broken) const {
    return IndexState(broken ? word_ & ~kSound : word_ | kSound);
  }

  bool operator==(const IndexState&) const = default;

 private:
  static constexpr uint64_t kBitsMask = 0x3f;
  static constexpr uint64_t kSound = 0x40;
  static constexpr uint64_t kGeneration = 0x80;

  uint64_t word_;
};

// Where a hash's bucket was, at some moment.
struct Probe {
  uint64_t hash;
  IndexState state;
  const Bucket* home;
};

struct BucketSlot {
  const Bucket* bucket = nullptr;
  size_t position = 0;

  explicit operator bool() const { return bucket != nullptr; }
  Chunk chunk() const { return Load(bucket->chunks[position]); }
  uint8_t hash_byte() const { return bucket->hash_bytes[position]; }
};

// `free_buckets` is always the caller's list of free chunks of the overflow
// class, which overflow buckets come from and return to.
class Index {
 public:
  static constexpr uint32_t kFewestBuckets = 64;

  struct Regions {
    uint64_t* state;
    Chunk* directory;  // The first chunk of each of the index's pages.
    LockWord* resize_lock;
  };

  Index(const Regions& regions, Slabs& slabs, const Items& items);

  static uint8_t HashByteOf(uint64_t hash) {
    return std::max<uint8_t>(hash >> 56, Bucket::kFirstHashByte);
  }

  // ---- Looking. Safe with no lock, if the result is then validated. ----

  IndexState state() const { return IndexState(LoadAcquire(*state_)); }

  const Bucket& BucketAt(uint32_t number) const {
    char* page = arena_.Address(Load(directory_[number >> page_shift_]));
    return reinterpret_cast<const Bucket*>(page)[number & page_mask_];
  }
  const Bucket& Home(IndexState state, uint64_t hash) const {
    return BucketAt(state.BucketFor(hash));
  }
  // Home(), for an index that may be damaged. Null if the bucket is not valid.
  const Bucket* CheckedHome(IndexState state, uint64_t hash) const;
  Probe Locate(uint64_t hash) const {
    const IndexState now = state();
    return {hash, now, &Home(now, hash)};
  }
  // The overflow bucket that follows, if there is a valid one.
  const Bucket* Next(const Bucket& bucket) const {
    if (bucket.hash_bytes[Bucket::kLastSlot] != Bucket::kLink) [[likely]] {
      return nullptr;
    }
    const Chunk overflow = Load(bucket.chunks[Bucket::kLastSlot]);
    const bool valid =
        arena_.InBounds(overflow) &&
        overflow % (kCacheLine / kChunkAlignment) == 0 &&
        slabs_.ClassOf(overflow) == slabs_.classes().overflow_class();
    return valid ? &BucketIn(overflow) : nullptr;
  }

  // The first slot whose hash byte matches, and whose chunk is in bounds and
  // passes `accept`.
  template <typename Accept>
  SLABCACHE_INLINE BucketSlot Find(const Bucket& home, uint64_t hash,
                                   Accept accept) const {
    const uint8_t hash_byte = HashByteOf(hash);
    return Search(
        home,
        [hash_byte](const Bucket& bucket) {
          return SlotsWithByte(bucket, hash_byte);
        },
        accept);
  }
  // Calls visit(Chunk) for every key of the bucket and its overflow.
  template <typename Visit>
  void ForEach(const Bucket& home, Visit visit) const {
    Search(home, KeySlots, [&visit](Chunk chunk) {
      visit(chunk);
      return false;
    });
  }

  // The first chunk in the bucket that might be the key's, or kNoChunk. It may
  // be out of bounds, and is only for prefetching.
  static Chunk FirstCandidate(const Bucket& home, uint64_t hash) {
    const RacyReads racy;
    const SlotSet slots = SlotsWithByte(home, HashByteOf(hash));
    return slots != 0 ? Load(home.chunks[First(slots)]) : kNoChunk;
  }

  static Ghost FindGhost(const Bucket& home, uint64_t hash) {
    return GhostIn(home, GhostSlots(home, hash));
  }

  // ---- Changing, under the home bucket's lock. ----

  const Bucket& LockHome(Locker& locker, Probe probe, Lock& lock) {
    for (;;) {
      lock.Acquire(locker, Mutable(*probe.home).version);
      if (state() == probe.state) [[likely]] {
        return *probe.home;
      }
      const Bucket* locked = probe.home;
      probe = Locate(probe.hash);
      if (probe.home == locked) return *probe.home;
      lock.Release();
    }
  }

  // Whether Insert() would take one of the `free_buckets`.
  bool NeedsOverflowBucket(Locker& locker, const Bucket& home) const {
    return SlotsWithByte(home, Bucket::kEmpty) == 0 &&
           SlotsWithByte(*Tail(locker, home).first, Bucket::kEmpty) == 0;
  }
  // Returns the key's ghost, whose slot it takes.
  Ghost Insert(Locker& locker, const Bucket& home, uint64_t hash, Chunk chunk,
               ChunkList& free_buckets) {
    const SlotSet empty = SlotsWithByte(home, Bucket::kEmpty);
    if (empty == 0) [[unlikely]] {
      Fill(AddSlot(locker, home, free_buckets), HashByteOf(hash), chunk);
      return kNoGhost;
    }
    const SlotSet own = GhostSlots(home, hash);
    const Ghost ghost = GhostIn(home, own);
    // Failing that, a slot at random, so that other ghosts fade at an even
    // rate.
    const SlotSet later =
        empty & ~SlotSet{0} << ((hash >> 48 & 0xff) * Bucket::kSlots >> 8);
    const SlotSet other = later != 0 ? later : empty;
    Fill({&home, First(own != 0 ? own : other)}, HashByteOf(hash), chunk);
    return ghost;
  }
  // The slot's key is now in another chunk.
  void Repoint(BucketSlot slot, Chunk chunk) {
    Store(Mutable(*slot.bucket).chunks[slot.position], chunk);
  }
  // Leaves the ghost, if there is one and the bucket has room for it.
  void Remove(Locker& locker, const Bucket& home, BucketSlot slot,
              uint64_t hash, Ghost ghost, ChunkList& free_buckets) {
    if (home.hash_bytes[Bucket::kLastSlot] == Bucket::kLink) [[unlikely]] {
      Shorten(locker, home, slot, free_buckets);
      return;
    }
    Fill(slot, Bucket::kEmpty, Fingerprint(hash) << kGhostBits | ghost);
  }

  // ---- Resizing, under resize_lock(). Each is false if it lacked memory. ----

  LockWord& resize_lock() { return *resize_lock_; }
  bool Grow(Locker& locker, ChunkList& free_buckets);
  // Needs two of the `free_buckets`, unless the merged keys fit in one bucket.
  bool Shrink(Locker& locker, ChunkList& free_buckets);

  uint32_t buckets_per_page() const { return page_mask_ + 1; }
  uint32_t pages() const {
    return slabs_.pages(slabs_.classes().index_page_class());
  }
  // How many more buckets the index's pages have room for.
  int64_t spare_buckets() const {
    return int64_t{pages()} * buckets_per_page() - state().buckets();
  }

  // Free pages that only an overflow bucket may take. One is kept while they
  // are in short supply, since a full cache that may not evict could find no
  // other.
  uint32_t reserved_pages() const {
    const ClassId id = slabs_.classes().overflow_class();
    return slabs_.spare_chunks(id) < buckets_per_page() / 2 ? 1 : 0;
  }
  // The free pages beside those.
  uint32_t available_pages() const {
    const uint32_t reserved = reserved_pages();
    return std::max(slabs_.free_pages(), reserved) - reserved;
  }

  // ---- Releasing and moving pages, and recovery. ----

  // A writer may be about to lock a bucket that has just been merged away. So a
  // page can leave the index only while writers are stopped.
  void ReleaseSparePages(Locker& locker, const WritersStopped&);
  // Each moves what it is given to a free chunk of the same class, and frees
  // it. An overflow bucket that is not in use is left alone.
  void MovePage(Locker& locker, const WritersStopped&, Chunk from, Chunk to);
  void MoveOverflowBucket(Locker& locker, Chunk from, ChunkList& free_buckets);
  // Starts again, empty, just after Slabs::Reset(). False if pages ran out.
  bool Reset(Locker& locker, const WritersStopped&, uint32_t buckets);

  // For an index that has been copied elsewhere. It stays broken, and leads to
  // none of the pages, whose space may later be released.
  void Retire() {
    Store(*directory_, kNoChunk);
    StoreRelease(*state_, 0);
  }

  // Anyone may set it. While it is set, no read validates.
  void SetBroken(bool broken) {
    Update(*state_, [broken](uint64_t word) {
      return IndexState(word).WithBroken(broken).word();
    });
  }

 private:
  static uint32_t Fingerprint(uint64_t hash) {
    return static_cast<uint32_t>(hash >> 32) % (1 << (32 - kGhostBits));
  }
  static SlotSet GhostSlots(const Bucket& home, uint64_t hash) {
    return SlotsWithFingerprint(home, Fingerprint(hash)) &
           SlotsWithByte(home, Bucket::kEmpty);
  }
  static SlotSet KeySlots(const Bucket& bucket) {
    return Bucket::kAllSlots & ~SlotsWithByte(bucket, Bucket::kEmpty) &
           ~SlotsWithByte(bucket, Bucket::kLink);
  }
  static Ghost GhostIn(const Bucket& home, SlotSet slots) {
    return slots == 0 ? kNoGhost
                      : Load(home.chunks[First(slots)]) % (1 << kGhostBits);
  }
  const Bucket& BucketIn(Chunk chunk) const {
    return *reinterpret_cast<const Bucket*>(arena_.Address(chunk));
  }
  // Lookups give out const buckets, so that only the index can change one.
  static Bucket& Mutable(const Bucket& bucket) {
    return const_cast<Bucket&>(bucket);
  }
  static void Fill(BucketSlot slot, uint8_t hash_byte, Chunk chunk) {
    Store(Mutable(*slot.bucket).chunks[slot.position], chunk);
    Store(Mutable(*slot.bucket).hash_bytes[slot.position], hash_byte);
  }

  template <typename Select, typename Accept>
  SLABCACHE_INLINE BucketSlot Search(const Bucket& home, Select select,
                                     Accept accept) const {
    const Bucket* bucket = &home;
    for (uint32_t hops = 0;; ++hops) {
      for (SlotSet slots = select(*bucket); slots != 0; slots &= slots - 1) {
        const BucketSlot slot = {bucket, First(slots)};
        const Chunk chunk = slot.chunk();
        if (arena_.InBounds(chunk) && accept(chunk)) [[likely]] {
          return slot;
        }
      }
      bucket = Next(*bucket);
      if (bucket == nullptr || IsCycle(hops)) return {};
    }
  }
  // A race or damage can make a chain seem longer than any real one.
  bool IsCycle(uint32_t hops) const {
    return hops > 2 &&
           hops > slabs_.allocated_item_chunks() / Bucket::kLastSlot;
  }

  // The last bucket of the chain, and the one before it if there is one.
  std::pair<const Bucket*, const Bucket*> Tail(Locker& locker,
                                               const Bucket& home) const;
  // An empty slot in the last bucket, which it adds if need be.
  BucketSlot AddSlot(Locker& locker, const Bucket& home,
                     ChunkList& free_buckets);
  void Shorten(Locker& locker, const Bucket& home, BucketSlot hole,
               ChunkList& free_buckets);

  bool AddPage(Locker& locker);
  // Also starts a new generation, which fails every read in flight.
  void Resize(uint32_t buckets);

  Arena arena_;
  Slabs& slabs_;
  uint64_t* state_;
  Chunk* directory_;
  uint32_t page_shift_;
  uint32_t page_mask_;
  const Items& items_;
  LockWord* resize_lock_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_INDEX_INDEX_H_
